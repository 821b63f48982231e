// async-cache-dedupe with Redis storage, invalidated by reference.
import { createCache } from "async-cache-dedupe";
import { defineStrategy } from "cache-race-lab";
import { select } from "cache-race-lab/parts";

export default defineStrategy({
  create({ redis, primary }) {
    // References must outlive their entries. With the default of 60 s, the lab finds a write that invalidates nothing.
    const options = { client: redis, invalidation: { referencesTTL: 600 } };
    const cache = createCache({ ttl: 300, storage: { type: "redis", options } });
    cache.define("item", { references: (id) => [`item:${id}`] }, (id) => select(primary, id));
    return {
      read: (id) => cache.item(id),
      async write(id, value) {
        await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
        await cache.invalidateAll(`item:${id}`);
      },
    };
  },
});
