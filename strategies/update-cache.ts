import { defineStrategy } from "cache-race-lab";
import { bestEffort, cacheAside, store, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE, then SET",
  params: { ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, async (id, commit, value) => {
      await commit();
      await bestEffort(store(context, id, value));
    }),
  }),
});
