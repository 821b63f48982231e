import { once } from "node:events";
import { FlowProducer, Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

const bytes = (arg) => Buffer.from(Buffer.isBuffer(arg) ? arg : String(arg)).toString("latin1");

async function exercise(connection) {
  const queue = new Queue("q", { connection });
  const flows = new FlowProducer({ connection });
  await queue.add("plain", { text: "café" }, { removeOnComplete: true });
  await queue.add("urgent", {}, { priority: 2 });
  await queue.add("later", {}, { delay: 20 });
  await queue.add("flaky", {}, { attempts: 2, backoff: 10 });
  for (const _ of [1, 2]) await queue.add("same", {}, { jobId: "same" });
  for (const _ of [1, 2]) await queue.add("once", {}, { deduplication: { id: "d" } });
  await (await queue.add("removed", {})).remove();
  await flows.add({ name: "parent", queueName: "q", children: [{ name: "child", queueName: "q" }] });
  await queue.upsertJobScheduler("hourly", { every: 3_600_000, startDate: Date.now() + 3_600_000 });
  await queue.pause();
  await queue.resume();
  const handle = async (job) => {
    await job.updateProgress(50);
    if (job.name === "flaky" && job.attemptsMade === 0) throw new Error("try again");
    return job.data;
  };
  const worker = new Worker("q", handle, { connection });
  for (let completed = 0; completed < 8; completed++) await once(worker, "completed");
  await worker.close();
  await queue.getJobCounts();
  await queue.getJobs(["completed"]);
  await queue.clean(0, 2, "completed");
  await Promise.all([queue.close(), flows.close()]);
}

/** Every call that BullMQ makes to a real server while it handles jobs of most kinds, in the order sent. */
export async function bullmqCalls(connection) {
  const commands = new Set();
  const { sendCommand } = Object.getOwnPropertyDescriptors(Redis.prototype);
  Redis.prototype.sendCommand = function (command, ...rest) {
    commands.add(command);
    return sendCommand.value.call(this, command, ...rest);
  };
  try {
    await exercise(connection);
  } finally {
    Object.defineProperty(Redis.prototype, "sendCommand", sendCommand);
  }
  return [...commands]
    .filter(({ name }) => !/^(?:auth|client|info|quit|multi|exec)$/.test(name))
    .map(({ name, args }) => [name, ...args.map(bytes)]);
}

/** Everything that the server holds, apart from what follows its clock: lifetimes, and the ids in streams. */
export const DUMP_ALL = `
  local reads = {string = {'get'}, hash = {'hgetall'}, set = {'scard'}, list = {'lrange', 0, -1},
    zset = {'zrange', 0, -1, 'withscores'}, stream = {'xrange', '-', '+'}}
  local keys, all = redis.call('keys', '*'), {}
  table.sort(keys)
  for i, key in ipairs(keys) do
    local kind = redis.call('type', key).ok
    local value = redis.call(reads[kind][1], key, unpack(reads[kind], 2))
    if kind == 'stream' then for j, item in ipairs(value) do value[j] = item[2] end end
    all[i] = {key, value}
  end
  return all`;
