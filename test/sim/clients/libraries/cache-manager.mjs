import { createCache } from "cache-manager";
import { select } from "cache-race-lab/parts";
import { Keyv } from "keyv";

export default {
  create({ redis, primary }) {
    const store = {
      get: (key) => redis.get(key),
      set: (key, value) => redis.set(key, value),
      delete: (key) => redis.del(key),
      clear: () => redis.flushdb(),
    };
    const cache = createCache({ stores: [new Keyv({ store })], ttl: 60_000 });
    return {
      read: (id) => cache.wrap(`item:${id}`, () => select(primary, id)),
      write: (id) => cache.del(`item:${id}`),
    };
  },
};
