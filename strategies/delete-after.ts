import { defineStrategy } from "cache-race-lab";
import { cacheAside, invalidate, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE, then DEL",
  params: { ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, async (id, commit) => {
      await commit();
      await invalidate(context, id);
    }),
  }),
});
