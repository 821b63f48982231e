import { defineStrategy } from "cache-race-lab";
import { cacheAside, writes } from "cache-race-lab/parts";

export default defineStrategy({
  description: "UPDATE only; entries expire",
  params: { ttl: 300_000 },
  create: (context) => ({
    read: (id) => cacheAside(context, id),
    ...writes(context, (_id, commit) => commit()),
  }),
});
