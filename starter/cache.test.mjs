import { test } from "node:test";
import { assertConsistent } from "cache-race-lab";

const strategy = new URL("./cache.strategy.mjs", import.meta.url);

// Add `fail: 1` or `crash: 1` to see what a lost DEL does.
await test("the cache agrees with the database however two reads and two writes overlap", async () => {
  await assertConsistent(strategy, { readers: 2, writers: 2 });
});
