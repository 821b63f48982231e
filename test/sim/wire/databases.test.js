import { Redis } from "ioredis";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { runInLab } from "./rig.js";

test("a connection works in the database that its URL names, until it selects another", async () => {
  const { value } = await runInLab(async ({ redis }) => {
    const other = new Redis("redis://cache/2");
    await redis.set("k", "zero");
    await other.set("k", "two");
    const seen = [await redis.get("k"), await other.get("k")];
    await other.select(0);
    return [...seen, await other.get("k")];
  });
  assert.equal(value, ["zero", "two", "zero"]);
});

test.run();
