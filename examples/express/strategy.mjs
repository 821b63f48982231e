export default {
  schema: new URL("schema.sql", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/blog" },
  async create({ fetch }) {
    await import("./server.js");
    return {
      reads: { post: () => fetch("/posts/1"), list: () => fetch("/posts"), count: () => fetch("/count") },
      writes: {
        publish: (n) => fetch(`/posts?title=New${n}`, { method: "POST" }),
        retitle: (n) => fetch(`/posts/1?title=Title${n}`, { method: "PUT" }),
      },
    };
  },
};
