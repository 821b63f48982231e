// Race. read; rename, which invalidates nothing; read at once is stale. "A short TTL hides nothing."
import { load, save } from "./db.mjs";
const within = (ms, work) => Promise.race([work, new Promise((_, reject) => setTimeout(reject, ms, new Error("timeout")))]);
export default {
  create({ primary }) {
    let entry;
    return {
      reads: {
        async item() {
          if (!entry || entry.until <= Date.now()) entry = { value: await load(primary), until: Date.now() + 3000 };
          return { value: entry.value };
        },
      },
      writes: { rename: (n) => within(5000, save(primary, `v${n}`)) },
    };
  },
};
