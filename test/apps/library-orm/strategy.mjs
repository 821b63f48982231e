export default {
  schema: new URL("schema.sql", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/library" },
  async create() {
    const library = await import("./library.js");
    return {
      reads: {
        book: () => library.book(1),
        receipt: () => library.receipt(1),
        fiction: () => library.shelf(1),
        archive: () => library.shelf(2),
      },
      writes: {
        retitle: (n) => library.retitle(1, `Title ${n}`),
        move: () => library.move(1, 2),
        add: (n) => library.add(`Book ${n}`, 1),
        retitleAll: (n) => library.retitleAll(`All ${n}`),
      },
    };
  },
};
