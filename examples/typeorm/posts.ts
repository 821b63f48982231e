// The application's code. It knows nothing of the lab.
import { source } from "./data-source.ts";
import { Post } from "./post.entity.ts";

const posts = source.getRepository(Post);
const TTL_MS = 300_000;

/** Racy: a write forgets the list, and a query that ran before the update may be cached after the removal. */
export class Posts {
  find(id: number): Promise<Post | null> {
    return posts.findOne({ where: { id }, cache: { id: `post:${id}`, milliseconds: TTL_MS } });
  }

  list(): Promise<Post[]> {
    return posts.find({ order: { id: "ASC" }, cache: { id: "posts", milliseconds: TTL_MS } });
  }

  async retitle(id: number, title: string): Promise<void> {
    await posts.update(id, { title });
    await source.queryResultCache?.remove([`post:${id}`]);
  }
}

/** Corrected: an entry's id names the versions of its rows, so none needs removing. A hit still costs a small query. */
export class VersionedPosts extends Posts {
  override async find(id: number): Promise<Post | null> {
    const row = await posts.findOne({ where: { id }, select: { id: true, version: true } });
    return posts.findOne({ where: { id }, cache: { id: `post:${id}:${row?.version}`, milliseconds: TTL_MS } });
  }

  override async list(): Promise<Post[]> {
    // Posts are never deleted, so every change raises this sum.
    const versions = await posts.sum("version");
    return posts.find({ order: { id: "ASC" }, cache: { id: `posts:${versions}`, milliseconds: TTL_MS } });
  }

  override async retitle(id: number, title: string): Promise<void> {
    await posts.update(id, { title });
  }
}
