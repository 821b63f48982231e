// A second connection sends nothing, and only watches Redis's health. Once it has closed, writes are dropped.
import { Redis } from "ioredis";
import { select, update } from "../../cases/lease.mjs";

export default {
  create({ primary }) {
    let isDown = false;
    new Redis("redis://cache").on("close", () => (isDown = true));
    return { read: (id) => select(primary, id), write: async (id, value) => isDown || update(primary, id, value) };
  },
};
