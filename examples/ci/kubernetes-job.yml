# Four pods share the search. The image holds your project, with its packages installed, in its working directory.
# The claim must allow ReadWriteMany and start empty. When the job is complete, get the verdict from the volume with
#   npx sim report /results/shard-*.json --html races.html
apiVersion: batch/v1
kind: Job
metadata:
  name: cache-races
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: search
          image: registry.example.com/your-app:latest
          # Indexes count from 0, and shards from 1. A race (exit code 1) is a finished search, not one to retry.
          command:
            - sh
            - -c
            - |
              shard=`expr $JOB_COMPLETION_INDEX + 1`
              npx --no sim run --strategy cache.strategy.mjs --shard $shard/4 --json > /results/shard-$shard.json || [ $? -eq 1 ]
          resources:
            requests: { cpu: "2", memory: 4Gi }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: cache-race-results }
