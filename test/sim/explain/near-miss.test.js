import { test } from "uvu";
import * as assert from "uvu/assert";
import { racesOf } from "./applications.js";

const NAMES = /^If (.*) comes (before|just before|just after) (.*), and no other step moves, the same requests pass\.$/;

/** The commands of a schedule, named as a sentence names them. None of these strategies repeats a verb. */
const commandsOf = (steps) =>
  steps.flatMap(({ kind, actor, command }) => (kind === "command" ? `${actor}'s ${command.split(" ")[0]}` : []));

/** The race's commands after the one move that the sentence names. */
function moved(commands, [, subject, relation, object]) {
  const rest = commands.filter((it) => it !== subject);
  return rest.toSpliced(rest.indexOf(object) + (relation === "just after" ? 1 : 0), 0, subject);
}

for (const [strategy, options] of [
  ["delete-after", { scenario: "read-write" }],
  ["delete-before", { scenario: "read-write" }],
  ["update-cache", { scenario: "two-writers" }],
  ["delete-after", { topology: "cluster", scenario: "upper-tiers" }],
]) {
  test(`the near miss of ${strategy} with ${JSON.stringify(options)} differs in only the move that it names`, async () => {
    const races = await racesOf(strategy, options);
    assert.ok(races.length > 0);
    for (const { steps, nearestPass } of races) {
      const [failing, passing] = [commandsOf(steps), commandsOf(nearestPass.steps)];
      const claim = NAMES.exec(nearestPass.difference.text);
      assert.ok(claim, nearestPass.difference.text);
      assert.equal(
        passing.filter((it) => failing.includes(it)),
        moved(failing, claim).filter((it) => passing.includes(it)),
      );
      assert.not.ok(nearestPass.steps.at(-1).values.stale);
    }
  });
}

test("a schedule that breaks another check is no near miss", async () => {
  const options = { readers: 1, writers: 1, replicas: 0 };
  const alone = await racesOf("ttl-only", { ...options, checks: ["fresh-reads"] });
  assert.ok(alone[0].nearestPass);
  const both = await racesOf("ttl-only", { ...options, checks: ["fresh-reads", "converges"] });
  for (const { nearestPass } of both) assert.not.ok(nearestPass?.steps.at(-1).values.stale);
});

test("a near miss without a fault names that fault", async () => {
  const [{ nearestPass }] = await racesOf("lease", { readers: 0, writers: 1, replicas: 0, fail: 1 });
  assert.is(nearestPass.difference.text, "Without the fault at writer 1's DEL, the same run passes.");
  assert.ok(nearestPass.steps.every(({ fault }) => !fault));
});

test.run();
