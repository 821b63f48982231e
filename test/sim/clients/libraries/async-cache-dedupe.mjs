import { createCache } from "async-cache-dedupe";
import { select } from "cache-race-lab/parts";

export default {
  create({ redis, primary }) {
    const cache = createCache({ ttl: 60, storage: { type: "redis", options: { client: redis, invalidation: true } } });
    cache.define("item", { references: (id) => [`item:${id}`] }, (id) => select(primary, id));
    return { read: (id) => cache.item(id), write: (id) => cache.invalidateAll(`item:${id}`) };
  },
};
