// cache-manager's wrap(), over a Keyv whose store is the lab's Redis.
import { createCache } from "cache-manager";
import { defineStrategy } from "cache-race-lab";
import { select } from "cache-race-lab/parts";
import { Keyv } from "keyv";

export default defineStrategy({
  create({ redis, primary }) {
    const store = {
      get: (key) => redis.get(key),
      set: (key, value, ttl) => redis.set(key, value, "PX", ttl),
      delete: (key) => redis.del(key),
      clear: () => redis.flushdb(),
    };
    const cache = createCache({ stores: [new Keyv({ store })], ttl: 300_000 });
    return {
      read: (id) => cache.wrap(`item:${id}`, () => select(primary, id)),
      async write(id, value) {
        await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
        await cache.del(`item:${id}`);
      },
    };
  },
});
