import { defineStrategy } from "cache-race-lab";

export default defineStrategy({
  params: { corrected: false },
  env: { DATABASE_URL: "mysql://app@primary/blog" },
  hosts: { "localhost:6379": "cache" },
  async setup() {
    const { source } = await import("./data-source.ts");
    await source.synchronize();
    await source.getRepository("Post").save([{ title: "First" }, { title: "Second" }]);
  },
  async create({ params }) {
    const { Posts, VersionedPosts } = await import("./posts.ts");
    const posts = params.corrected ? new VersionedPosts() : new Posts();
    return {
      reads: { post: () => posts.find(1), list: () => posts.list() },
      writes: { retitle: (n) => posts.retitle(1, `Title ${n}`) },
    };
  },
});
