// Race. overlap: A loads v0 at start-up; B commits v1 and publishes; A subscribes, and has v0 for ever.
// faults: A's idle subscriber drops and misses the message.
import { load, save } from "./db.mjs";
export default {
  async create({ redis, primary }) {
    let flag = await load(primary);
    const sub = redis.duplicate();
    sub.on("message", (_, value) => { flag = value; });
    await sub.subscribe("flags");
    return {
      reads: { flag: async () => ({ flag }) },
      writes: { set: async (n) => { await save(primary, `v${n}`); await redis.publish("flags", `v${n}`); } },
    };
  },
};
