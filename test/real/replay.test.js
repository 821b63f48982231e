import { check } from "cache-race-lab";
import { replayRow } from "#lab/api/replay";
import { replayForReal } from "#lab/sim/real/replay";
import { CHECKS, DEFAULT_CHECKS } from "#lab/sim/settings";
import { BUILT_IN } from "#lab/strategies/catalogue";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { inLab, programFor, scenarioOf, searchOptions } from "../support/lab.js";
import { CASES } from "../support/tables.js";
import { FULL, sampleForReal, sharedServers } from "./replay-rig.js";

const servers = await sharedServers(test, 1);
const QUICK = ["two-writers", "replica", "cache-failure", "crash"];
const counts = { races: 0, passes: 0 };

/** The real servers end as the model's report says, and the read that does the harm returns the same. */
function assertReproduced(race, again) {
  const { real, steps } = again.find(({ check }) => check === race.check);
  const { values, kind } = steps.at(-1);
  assert.equal(steps, race.steps);
  assert.equal([real.primary, real.replicas], [values.primary, values.replicas]);
  // The read need not be the last step: a later commit can be what shows that its value was the older one.
  const read = steps.findLast((step) => step.kind === "probe" || step.text.startsWith("returns "));
  if (kind === "probe" || race.check.endsWith("-reads")) assert.match(read.text, new RegExp(` ${real.returned}$`));
  if (race.check === "converges") assert.is.not(real.returned, real.primary);
  // An entry with a place is a copy in a process's memory.
  for (const entry of values.cache.filter(({ stale, place }) => stale && !place))
    assert.ok(real.cache.some(({ value }) => value.includes(entry.value)));
  counts.races++;
}

async function assertPassesForReal(lab, scenario, count) {
  const { races } = await sampleForReal(lab, servers, scenario, count, counts.passes);
  assert.equal(races, []);
  counts.passes += count;
}

for (const name of BUILT_IN) {
  test(`each distinct race of ${name} happens on real servers, and its safe rows pass there`, async () => {
    const { results: rows } = await check(name, { checks: [...CHECKS], ...(!FULL && { scenario: QUICK }) });
    const races = new Map(
      rows.flatMap((row) => row.races.map((race) => [JSON.stringify([race.check, race.witness]), [row, race]])),
    );
    assert.ok(races.size > 0 || !FULL);
    const program = await programFor(name);
    for (const [row, race] of races.values()) {
      const forReal = (lab, witness) => replayForReal(lab, servers, witness);
      const settings = { ...row.settings, checks: [race.check] };
      assertReproduced(race, (await replayRow(program, { ...row, settings, races: [race] }, {}, forReal)).races);
    }
    await inLab(name, { checks: DEFAULT_CHECKS }, async (lab) => {
      for (const { scope, checks } of rows) {
        if (DEFAULT_CHECKS.every((it) => checks[it] === "safe")) await assertPassesForReal(lab, scope, FULL ? 6 : 1);
      }
    });
  });
}

for (const { strategy, flags, verdict, options } of CASES) {
  test(`${strategy} ${flags} ${verdict === "race" ? "fails" : "passes"} on real servers too`, () =>
    inLab(strategy, options, async (lab) => {
      const scenario = scenarioOf(options);
      if (verdict === "safe") return assertPassesForReal(lab, scenario, FULL ? 30 : 3);
      const { races } = await lab.search(scenario, searchOptions({}));
      assert.ok(races.length > 0);
      for (const race of races) assertReproduced(race, await replayForReal(lab, servers, race.witness));
    }));
}

test.after(() => console.log(counts));
test.run();
