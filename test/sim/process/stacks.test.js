import { test } from "uvu";
import * as assert from "uvu/assert";
import { runRead } from "./drive.js";

test("an error's stack ends at the turn, so it is the same whoever runs the process", async () => {
  const { value } = await runRead(function inApplication() {
    return new Error("job failed").stack;
  });
  assert.match(value, /^Error: job failed\n +at inApplication .*stacks\.test\.js/);
  assert.not.match(value, /takeTurn|react|deliver/);
});

test.run();
