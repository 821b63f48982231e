import { defineStrategy } from "cache-race-lab";
import { cacheAside, key, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE, DEL; a failed DEL is retried on a timer",
  params: { interval: 100, ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, async (id, commit) => {
      const remove = (): Promise<unknown> =>
        context.redis.del(key(id)).catch(() => setTimeout(() => void remove(), context.params.interval));
      await commit();
      await remove();
    }),
  }),
});
