import { BentoCache, bentostore } from "bentocache";
import { memoryDriver } from "bentocache/drivers/memory";
import { redisBusDriver, redisDriver } from "bentocache/drivers/redis";
import { select } from "cache-race-lab/parts";

export default {
  create({ redis, primary }) {
    const store = bentostore()
      .useL1Layer(memoryDriver())
      .useL2Layer(redisDriver({ connection: redis }))
      .useBus(redisBusDriver({ connection: redis }));
    const bento = new BentoCache({ default: "items", stores: { items: store } });
    return {
      read: (id) => bento.getOrSet({ key: `item:${id}`, ttl: "1m", factory: () => select(primary, id) }),
      write: (id) => bento.delete({ key: `item:${id}` }),
    };
  },
};
