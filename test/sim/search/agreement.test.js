import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { fromScratch, Model } from "#lab/sim/model/model";
import { play } from "#lab/sim/model/schedule";
import { synchronously } from "#lab/sim/process/turn";
import { STARTS } from "#lab/sim/scenario";
import { coverReduced } from "#lab/sim/search/cover";
import { Meter } from "#lab/sim/search/meter";
import { enabledMoves } from "#lab/sim/world/enabled";
import { applyMove } from "#lab/sim/world/next";
import { CHECKS, DEFAULT_CHECKS } from "#lab/sim/settings";
import { plans, runs, strategyOf } from "../../support/generated.js";
import { inLab, range, scenarioOf } from "../../support/lab.js";

const all = (on) => ({ fuse: on, merge: on, symmetry: on, inert: on, inclusion: on, dropReplicas: on });
const read = { op: "read", id: 1 };
const write = { op: "write", id: 1 };

const scopes = fc.record({
  clients: fc.constantFrom(
    [[read], [write]],
    [[read], [read], [write]],
    [[read], [write], [write]],
    [[write], [write]],
    [[read, read], [write]],
    [[read], [write, read]],
  ),
  processes: fc.constantFrom(undefined, undefined, undefined, 1, 2),
  replicas: fc.constantFrom(0, 1),
  fault: fc.constantFrom(undefined, undefined, "fail", "evict", "crash", "dbFail", "failover"),
  checks: fc.constantFrom(CHECKS, DEFAULT_CHECKS),
  bounds: fc.constantFrom(
    {},
    {},
    {},
    { cache: range(30), database: range(60, 20), lag: range(50) },
    { cache: range(5), pauseMs: 200 },
  ),
});

/** The checks that some schedule breaks, and each settled state with its values and tokens made anonymous. */
async function outcomes(plan, { fault, ...scope }, reductions, states) {
  const settled = new Set();
  const record = ({ cache, value }) => {
    const text = `${value(1) === "v0"} ${[...cache.values()].join()}`;
    settled.add(text.replaceAll(value(1), "current").replace(/v[1-9]|(?<=lease:).+/g, "other"));
  };
  const scenario = scenarioOf({ ...scope, [fault]: 1 });
  const limits = { states, processStates: states / 8, timeShare: 1 };
  return inLab(strategyOf(plan), { ...scope, invariants: { record } }, (lab) =>
    lab.attempt(async ({ system }) => {
      const { failures, stop } = await coverReduced(system, scenario, reductions, limits, new Meter({ budget: {} }));
      const model = new Model(system, scenario);
      for (const failure of reductions.fuse ? failures : []) {
        assert.ok((await synchronously(() => play(model, failure, failure.goal))).violation, "a failure replays");
      }
      return { broken: new Set(failures.map(({ goal }) => goal)), settled, stop };
    }),
  );
}

test("every reduction together finds what no reduction finds, with faults, transactions and shared processes", async () => {
  const verdicts = new Set();
  const property = fc.asyncProperty(plans, scopes, async (plan, scope) => {
    const plain = await outcomes(plan, scope, all(false), 12_000);
    fc.pre(plain.stop === undefined);
    const reduced = await outcomes(plan, scope, all(true), 1e6);
    assert.equal(reduced.broken, plain.broken);
    assert.equal(
      [...plain.settled].filter((it) => !reduced.settled.has(it)),
      [],
    );
    verdicts.add(plain.broken.has("converges"));
  });
  await fc.assert(property, runs(40));
  assert.equal(verdicts, new Set([true, false]));
});

/** Runs every schedule to its end on new processes and new stores: no state is compared and no step is remembered. */
async function replayAll(system, scenario, maxRuns) {
  const broken = new Set();
  const todo = STARTS.map((start) => ({ start, choices: [] }));
  for (const { start, choices } of todo) {
    if (todo.length > maxRuns) return undefined;
    await fromScratch(system, { scenario, entropy: 0 }, (model) =>
      synchronously(() => {
        const state = model.start(start);
        for (const made = []; ;) {
          const enabled = enabledMoves(model.world, state);
          const { moves } = enabled;
          for (const { check } of model.judge.violations(state, enabled)) broken.add(check);
          if (moves.length === 0) return;
          if (made.length >= choices.length) {
            for (let other = 1; other < moves.length; other++) todo.push({ start, choices: [...made, other] });
          }
          made.push(choices[made.length] ?? 0);
          for (const { check } of applyMove(model.world, state, moves[made.at(-1)])) broken.add(check);
        }
      }),
    );
  }
  return broken;
}

test("the reduced, memoised search finds what running every schedule from scratch finds", async () => {
  const short = fc.record({
    read: fc.constantFrom("plain", "uncached", "nx"),
    from: fc.constant("primary"),
    memory: fc.constantFrom("none", "copy"),
    before: fc.constant([]),
    commit: fc.constant("plain"),
    after: fc.constantFrom([], ["del"], ["set"]),
  });
  const scope = { clients: [[read], [write]], checks: CHECKS };
  const property = fc.asyncProperty(short, async (plan) => {
    const plain = await inLab(strategyOf(plan), scope, (lab) =>
      lab.attempt(({ system }) => replayAll(system, scenarioOf(scope), 2000)),
    );
    assert.equal((await outcomes(plan, scope, all(true), 1e6)).broken, plain);
  });
  await fc.assert(property, runs(4));
});

test.run();
