import { test } from "node:test";
import { assertConsistent } from "cache-race-lab";

const strategy = new URL("./cache.strategy.mjs", import.meta.url);

await test("every read is right after every write, also when they overlap", async () => {
  await assertConsistent(strategy, { scenario: "in-turn" });
  // Without `processes`, requests also overlap within one process, which takes much longer to search.
  // The scenario "faults" shows what a lost DEL does.
  await assertConsistent(strategy, { scenario: "overlap", processes: 2 });
});
