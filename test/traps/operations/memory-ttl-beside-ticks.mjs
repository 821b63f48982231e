// Pass. The copy is dropped after 10 min.
import { load, save } from "./db.mjs";
export default {
  create({ primary }) {
    let uptime = 0;
    setInterval(() => uptime++, 1000);
    const copies = new Map();
    return {
      async read(id) {
        if (copies.has(id)) return copies.get(id);
        const value = await load(primary, id);
        copies.set(id, value);
        setTimeout(() => copies.delete(id), 600_000);
        return value;
      },
      write: (id, value) => save(primary, value, id),
    };
  },
};
