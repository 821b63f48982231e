// Cache-aside whose delete is a BullMQ job. The job may be delayed, or fail at first.
import { Queue, Worker } from "bullmq";

const connection = { host: "cache" };

export default {
  params: { delay: 0, attempts: 1, failures: 0 },
  dataKeys: ["bull:*"],
  create({ redis, primary, params }) {
    const queue = new Queue("deletes", { connection });
    return {
      async read(id) {
        const hit = await redis.get(`item:${id}`);
        if (hit !== null) return hit;
        const [[{ value }]] = await primary.query("SELECT value FROM items WHERE id = ?", [id]);
        await redis.set(`item:${id}`, value);
        return value;
      },
      async write(id, value) {
        await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
        await queue.add("delete", { id }, { delay: params.delay, attempts: params.attempts, backoff: 1000 });
      },
    };
  },
  worker({ redis, params }) {
    const handle = async (job) => {
      if (job.attemptsMade < params.failures) throw new Error("not this time");
      await redis.del(`item:${job.data.id}`);
    };
    new Worker("deletes", handle, { connection }).on("error", () => {});
  },
};
