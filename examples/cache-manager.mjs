// cache-manager's wrap(), over Keyv and node-redis.
import { createKeyv } from "@keyv/redis";
import { createCache } from "cache-manager";
import { defineStrategy } from "cache-race-lab";
import { select } from "cache-race-lab/parts";

export default defineStrategy({
  create({ primary }) {
    const cache = createCache({ stores: [createKeyv("redis://cache")], ttl: 300_000 });
    return {
      read: (id) => cache.wrap(`item:${id}`, () => select(primary, id)),
      async write(id, value) {
        await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
        await cache.del(`item:${id}`);
      },
    };
  },
});
