import { fileURLToPath } from "node:url";
import { check } from "cache-race-lab";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { Model } from "#lab/sim/model/model";
import { synchronously } from "#lab/sim/process/turn";
import { enabledMoves } from "#lab/sim/world/enabled";
import { isOptional } from "#lab/sim/world/move";
import { applyMove } from "#lab/sim/world/next";
import { inLab, scenarioOf, searchOptions } from "../../support/lab.js";

/** From test/cases, where the lab's helper looks for a file. */
const STRATEGY = "../sim/redis/queued-delete.mjs";

const goesStale = (params, scope = { readers: 0 }) =>
  inLab(STRATEGY, { params }, async (lab) => Boolean(await lab.firstRace(scenarioOf(scope), searchOptions({}))));

test("a delayed job counts as a repair only if it is due within the settle time", async () => {
  // 5 s is also how long an idle worker waits.
  assert.is(await goesStale({ delay: 5000 }), false);
  assert.is(await goesStale({ delay: 20_000 }), true);
});

test("a job that throws is tried again only if it has attempts left", async () => {
  assert.is(await goesStale({ failures: 1, attempts: 2 }), false);
  assert.is(await goesStale({ failures: 1 }), true);
});

test("a delayed job can still come before a slow reader's fill", async () => {
  assert.is(await goesStale({ delay: 5000 }, { readers: 1 }), true);
});

/** What is broken once the system has settled, if the worker dies with the job in hand. */
function afterWorkerCrash(settleMs) {
  const isInHand = ({ kind, op }) => kind === "execute" && op.command.calls?.[0][0] === "del";
  return inLab(STRATEGY, { settleMs }, (lab) =>
    lab.attempt(({ system }) =>
      synchronously(() => {
        const model = new Model(system, scenarioOf({ readers: 0, crash: 1 }));
        const state = model.start("warm");
        for (;;) {
          const enabled = enabledMoves(model.world, state);
          const { moves, status } = enabled;
          if (status === "settled") return model.judge.violations(state, enabled, true).map((it) => it.check);
          const fault = moves.find(
            ({ label }) => label.endsWith(" is lost") || (label === "worker crashes" && moves.some(isInHand)),
          );
          applyMove(model.world, state, fault ?? moves.find((move) => !isOptional(move)));
        }
      }),
    ),
  );
}

test("the check for stalled jobs recovers the job of a worker that died, but takes its time", async () => {
  assert.equal(await afterWorkerCrash(10_000), ["converges"]);
  assert.equal(await afterWorkerCrash(100_000), []);
});

test("requests that take turns wait for a delayed job, however many the worker has had", async () => {
  const file = fileURLToPath(new URL("queued-delete-named.mjs", import.meta.url));
  const { verdict } = await check(file, { scenario: "in-turn", params: { delay: 500 } });
  assert.is(verdict, "no-race-found");
});

test.run();
