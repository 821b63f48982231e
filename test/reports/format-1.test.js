// The files in format-1 were saved by the first release.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { unpack } from "#lab/reports/payload";
import { FORMAT } from "#lab/sim/result";
import { json, save, sim } from "../commands/sim.js";

const pathOf = (command) => fileURLToPath(new URL(`format-1/${command}.json`, import.meta.url));
const savedBy = (command) => JSON.parse(readFileSync(pathOf(command), "utf8"));
const kinds = ({ races }) => races.map(({ check }) => check);

for (const command of ["run", "compare", "tune", "measure"]) {
  test(`a saved ${command} opens whole`, async () => {
    const { stdout, stderr } = await sim(`report ${pathOf(command)} --html page.html`);
    assert.is(stderr, "");
    assert.not.match(stdout, /undefined|NaN/);
    const [, payload] = /id="result">(.*)<\/script>/.exec(readFileSync("page.html", "utf8"));
    const shown = unpack(payload);
    assert.equal(shown, { ...savedBy(command), format: FORMAT });
  });
}

// That release listed `fixes` only when it was given --html as well.
function withFixes(command, fixes) {
  const saved = savedBy(command);
  const results = saved.results.map((row) => (row.races.length > 0 ? { ...row, fixes } : row));
  return save("fixes.json", { ...saved, results });
}

for (const command of ["run", "compare", "tune"]) {
  test(`a saved ${command} shows the built-in strategies that were safe`, async () => {
    const fixes = [
      { strategy: "lease", params: { lease: 5000, ttl: 0 } },
      { strategy: "versioned", params: { ttl: 0 } },
    ];
    const { stdout } = await sim(`report ${withFixes(command, fixes)}`);
    assert.match(stdout, /safe in the same scenario\n +\S+ +lease \(lease=5000\), versioned\n/);
  });
}

test("an empty list of fixes is shown as such, and a malformed one is refused", async () => {
  assert.match((await sim(`report ${withFixes("run", [])}`)).stdout, "None was proved safe.");
  assert.match((await sim(`report ${withFixes("run", ["lease"])}`)).stderr, /not a valid result: .*fixes/);
});

for (const command of ["run", "compare", "tune"]) {
  test(`every race of a saved ${command} happens again`, async () => {
    const { code, result } = await json(`replay ${pathOf(command)}`);
    const racing = savedBy(command).results.filter(({ races }) => races.length > 0);
    assert.equal([code, result.results.length], [1, racing.length]);
    for (const [at, row] of racing.entries())
      for (const check of kinds(row)) assert.ok(kinds(result.results[at]).includes(check), `${row.scenario}: ${check}`);
  });
}

test.run();
