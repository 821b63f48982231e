import { DataSource } from "typeorm";

export const source = await new DataSource({
  type: "mysql",
  url: process.env.DATABASE_URL,
  entities: [`${import.meta.dirname}/*.entity.ts`],
  cache: { type: "ioredis", options: { host: "localhost", port: 6379 }, duration: 300_000 },
}).initialize();
