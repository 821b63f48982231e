import { defineStrategy } from "cache-race-lab";
import { invalidate, invalidateFromBinlog, leasedRead, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "Leased fills from the primary, plus the binlog worker",
  params: { lease: 5000, ttl: 0 },
  create: (context) => ({
    read: (id) => leasedRead(context, context.primary, id),
    ...writes(context, async (id, commit) => {
      await commit();
      await invalidate(context, id);
    }),
  }),
  worker: invalidateFromBinlog,
});
