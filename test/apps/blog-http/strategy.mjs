export default {
  schema: new URL("schema.sql", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/blog" },
  async create({ fetch }) {
    const { app } = await import("./server.js");
    await new Promise((resolve) => app.listen(0, "127.0.0.1", resolve));
    const get = (path) => async () => (await fetch(path)).json();
    const send = (method, path, body) =>
      fetch(path, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
    return {
      reads: {
        posts: get("/posts"),
        post: get("/posts/1"),
        author: get("/authors/1"),
        searchFirst: get("/search?q=First"),
        searchNobody: get("/search?q=Nobody"),
      },
      writes: {
        retitle: (n) => send("PUT", "/posts/1", { title: `Title ${n}` }),
        publish: () => send("POST", "/posts/2/publish", {}),
        rename: (n) => send("PUT", "/authors/1", { name: `Author ${n}` }),
      },
    };
  },
};
