// Race. publish; read; retitle, which invalidates nothing; read is stale for ever. Only publish is accepted.
export default {
  schema: "CREATE TABLE posts (id INT PRIMARY KEY, title VARCHAR(20), live INT, likes INT); INSERT INTO posts VALUES (1, 't', 0, 0);",
  accept: [{ read: "post", write: "publish", reason: "publishing may take a while to show" }],
  create: ({ redis, primary }) => ({
    reads: {
      async post() {
        const hit = await redis.get("post");
        if (hit) return JSON.parse(hit);
        const [rows] = await primary.query("SELECT title FROM posts WHERE live = 1");
        await redis.set("post", JSON.stringify(rows));
        return rows;
      },
    },
    writes: {
      publish: () => primary.query("UPDATE posts SET live = 1"),
      retitle: (n) => primary.query("UPDATE posts SET title = ?", [`t${n}`]),
    },
  }),
};
