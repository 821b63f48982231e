import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { fromScratch } from "#lab/sim/explain/race";
import { STARTS } from "#lab/sim/scenario";
import { Arena } from "#lab/sim/search/arena";
import { coverWith } from "#lab/sim/search/cover";
import { Meter } from "#lab/sim/search/meter";
import { play } from "#lab/sim/search/schedule";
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
  fault: fc.constantFrom(undefined, undefined, "fail", "evict", "crash"),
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
  const limits = { states, situations: states / 8, timeShare: 1 };
  return inLab(strategyOf(plan), { ...scope, invariants: { record } }, (lab) =>
    lab.attempt(async (subject) => {
      const { findings, stop } = await coverWith(subject, scenario, reductions, limits, new Meter({ budget: {} }));
      const arena = new Arena(subject, scenario);
      for (const finding of reductions.fuse ? findings : []) {
        assert.ok((await arena.complete(() => play(arena, finding, finding.check))).violation, "a finding replays");
      }
      return { broken: new Set(findings.map(({ check }) => check)), settled, stop };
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
async function replayAll(subject, scenario, maxRuns) {
  const broken = new Set();
  const todo = STARTS.map((start) => ({ start, choices: [] }));
  for (const { start, choices } of todo) {
    if (todo.length > maxRuns) return undefined;
    await fromScratch(subject, { scenario, entropy: 0 }, async (arena) => {
      const { world, scheduler, judge } = arena;
      let state = await arena.complete(() => arena.start(start));
      for (const made = []; ;) {
        const count = await arena.complete(() => scheduler.list(state));
        const moves = scheduler.moves.slice(0, count);
        for (const { check } of await arena.complete(() => judge.violations(state, scheduler.status)))
          broken.add(check);
        if (count === 0) return;
        if (made.length >= choices.length) {
          for (let other = 1; other < count; other++) todo.push({ start, choices: [...made, other] });
        }
        made.push(choices[made.length] ?? 0);
        state = await arena.complete(() => {
          const next = state.slice();
          world.violations.length = 0;
          scheduler.advance(next, moves[made.at(-1)]);
          return next;
        });
        for (const { check } of world.violations) broken.add(check);
      }
    });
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
      lab.attempt((subject) => replayAll(subject, scenarioOf(scope), 2000)),
    );
    assert.equal((await outcomes(plan, scope, all(true), 1e6)).broken, plain);
  });
  await fc.assert(property, runs(4));
});

test.run();
