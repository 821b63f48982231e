import { defineStrategy } from "cache-race-lab";
import { cacheAside, invalidateOrQueue, retryQueuedDeletes, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE, DEL; a failed DEL goes to a queue",
  params: { ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, async (id, commit) => {
      await commit();
      await invalidateOrQueue(context, id);
    }),
  }),
  worker: retryQueuedDeletes,
});
