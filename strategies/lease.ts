import { defineStrategy } from "cache-race-lab";
import { invalidate, leasedRead, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE, DEL; only a standing lease may fill",
  params: { lease: 5000, ttl: 0 },
  create: (context) => ({
    read: (id) => leasedRead(context, context.replica, id),
    ...writes(context, async (id, commit) => {
      await commit();
      await invalidate(context, id);
    }),
  }),
});
