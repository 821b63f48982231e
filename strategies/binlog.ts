import { defineStrategy } from "cache-race-lab";
import { cacheAside, invalidateFromBinlog, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE only; a worker follows the binlog and deletes",
  params: { ttl: 0 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, (_id, commit) => commit()),
  }),
  worker: invalidateFromBinlog,
});
