// bentocache with a memory tier and a Redis tier, and optionally the bus that tells other processes to forget a key.
import { BentoCache, bentostore } from "bentocache";
import { memoryDriver } from "bentocache/drivers/memory";
import { redisBusDriver, redisDriver } from "bentocache/drivers/redis";
import { defineStrategy } from "cache-race-lab";
import { select } from "cache-race-lab/parts";

export default defineStrategy({
  params: { bus: false },
  create({ redis: connection, primary, params }) {
    const items = bentostore().useL1Layer(memoryDriver()).useL2Layer(redisDriver({ connection }));
    if (params.bus) items.useBus(redisBusDriver({ connection, retryQueue: { retryInterval: false } }));
    const cache = new BentoCache({ default: "items", stores: { items }, ttl: "5m" }).use();
    return {
      read: (id) => cache.getOrSet({ key: `item:${id}`, factory: () => select(primary, id) }),
      async write(id, value) {
        await primary.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
        await cache.delete({ key: `item:${id}` });
      },
    };
  },
});
