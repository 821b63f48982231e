import { defineStrategy } from "cache-race-lab";
import { cacheAside, invalidate, sleep, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "DEL, UPDATE, sleep, DEL",
  params: { delay: 1000, ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, async (id, commit) => {
      await invalidate(context, id);
      await commit();
      await sleep(context.params.delay);
      await invalidate(context, id);
    }),
  }),
});
