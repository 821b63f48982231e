import { defineStrategy } from "cache-race-lab";
import { cacheAside, invalidate, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "DEL, UPDATE; a delayed DEL in the background",
  params: { delay: 1000, ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, async (id, commit) => {
      await invalidate(context, id);
      await commit();
      setTimeout(() => void invalidate(context, id), context.params.delay);
    }),
  }),
});
