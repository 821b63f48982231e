// One write in a thousand sends its two commands the other way round, so a fill can come between them.
import { key, leasedRead, update } from "../../cases/lease.mjs";

export default {
  create: ({ redis, primary }) => ({
    read: (id) => leasedRead(redis, primary, id),
    async write(id, value) {
      const steps = [() => update(primary, id, value), () => redis.del(key(id))];
      for (const step of Math.random() < 0.001 ? steps.toReversed() : steps) await step();
    },
  }),
};
