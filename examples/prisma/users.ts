// The application's code. It knows nothing of the lab.
import { PrismaPg } from "@prisma/adapter-pg";
import { Redis } from "ioredis";
import { PrismaExtensionRedis } from "prisma-extension-redis";
import { PrismaClient } from "./generated/client.ts";

const plain = new PrismaClient({ adapter: new PrismaPg({ connectionString: process.env.DATABASE_URL }) });

const prisma = plain.$extends(
  PrismaExtensionRedis({
    config: { ttl: 300, stale: 0, type: "STRING", auto: false },
    client: new Redis(String(process.env.REDIS_URL)),
  }),
);

const data = (name: string) => ({ name, revision: { increment: 1 } });

/** Racy: the extension removes the key before it updates the row, and a read between the two caches the old one. */
export const users = {
  find: (id: number) => prisma.user.findUnique({ where: { id }, cache: { key: `user:${id}`, ttl: 300 } }),
  rename: (id: number, name: string) =>
    prisma.user.update({ where: { id }, data: data(name), uncache: { uncacheKeys: [`user:${id}`] } }),
};

/** Corrected: the key names the row's revision, so no entry needs removing. */
export const revisionedUsers = {
  async find(id: number) {
    const row = await plain.user.findUnique({ where: { id }, select: { revision: true } });
    return row && prisma.user.findUnique({ where: { id }, cache: { key: `user:${id}:${row.revision}`, ttl: 300 } });
  },
  rename: (id: number, name: string) => plain.user.update({ where: { id }, data: data(name) }),
};
