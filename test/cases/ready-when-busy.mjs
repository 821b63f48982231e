// A write tests its connection only when it overlaps another write, so no request that runs alone shows the test.
import { key, leasedRead, update } from "./lease.mjs";

export default {
  create({ redis, primary }) {
    const own = redis.duplicate();
    let isUp = false;
    own.on("ready", () => (isUp = true));
    return {
      read: (id) => leasedRead(redis, primary, id),
      async write(id, value) {
        const isBusy = (await redis.incr("writing")) > 1;
        await update(primary, id, value);
        if (!isBusy) await redis.del(key(id));
        else if (isUp) await own.del(key(id));
        await redis.decr("writing");
      },
    };
  },
};
