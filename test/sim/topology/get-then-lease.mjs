import { bestEffort, decode, invalidate, key, leasedRead, writes } from "cache-race-lab/parts";

/** `lease`, whose reads are scripts and so pass the upper tiers by, with a GET in front that they can answer. */
export default {
  params: { lease: 60_000, ttl: 0 },
  create: (context) => ({
    async read(id) {
      const hit = await bestEffort(context.redis.get(key(id)));
      return hit === null || hit.startsWith("lease:") ? leasedRead(context, context.primary, id) : decode(hit);
    },
    ...writes(context, async (id, commit) => {
      await commit();
      await invalidate(context, id);
    }),
  }),
};
