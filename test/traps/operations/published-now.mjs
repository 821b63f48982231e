// publish stamps the row with the present, 2 s in, and the read lists the rows that are stamped up to now.
import { sleep } from "./db.mjs";
export default {
  params: { fixed: false, delay: 2000 },
  schema: "CREATE TABLE posts (id INT PRIMARY KEY, at BIGINT); INSERT INTO posts VALUES (1, 0), (2, NULL);",
  create: ({ redis, primary, params }) => ({
    reads: {
      async feed() {
        const hit = await redis.get("feed");
        if (hit) return JSON.parse(hit);
        const [rows] = await primary.query("SELECT id FROM posts WHERE at <= ? ORDER BY id", [Date.now()]);
        await redis.set("feed", JSON.stringify(rows));
        return rows;
      },
    },
    writes: {
      async publish() {
        await sleep(params.delay);
        await primary.query("UPDATE posts SET at = ? WHERE id = 2", [Date.now()]);
        if (params.fixed) await redis.del("feed");
      },
    },
  }),
};
