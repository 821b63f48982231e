import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { test } from "uvu";
import * as assert from "uvu/assert";
import { readSaved, writeAtomically } from "#lab/reports/saved";
import { flawIn } from "#lab/reports/schema";
import { renderText } from "#lab/reports/text";
import { LabError } from "#lab/sim/errors";
import { sim } from "./real.js";
import { resultOf, sampleMeasurement, sampleRow, sampleTuning } from "./samples.js";

const folder = mkdtempSync(join(tmpdir(), "cache-race-lab-saved-"));
test.after(() => rmSync(folder, { recursive: true }));

const result = resultOf([sampleRow()]);
const json = JSON.stringify(result, null, 2);

function read(content) {
  writeFileSync(join(folder, "result.json"), content);
  return readSaved(join(folder, "result.json"));
}

async function refused(promise, message) {
  const error = await promise.catch((thrown) => thrown);
  assert.instance(error, LabError);
  assert.match(error.message, message);
}

test("each kind of result reads back whole, with fields that this version does not know", async () => {
  for (const saved of [
    resultOf([sampleRow({ later: [1] })]),
    sampleTuning(),
    sampleMeasurement(),
    sim("run --strategy binlog --scenario crash"),
    sim("measure --strategy lease --duration 1s"),
  ]) {
    const text = JSON.stringify({ ...saved, note: "kept" });
    assert.equal(await read(text), JSON.parse(text));
  }
});

test("a BOM and CRLF make no difference", async () => {
  assert.equal(await read(`\ufeff${json.replaceAll("\n", "\r\n")}`), JSON.parse(json));
});

test("a missing, truncated, foreign, newer or UTF-16 file each gets its own message", async () => {
  await refused(readSaved(join(folder, "absent.json")), /^Cannot read .*absent\.json/);
  for (const text of ["", json.slice(0, 900)]) await refused(read(text), "is cut short");
  for (const text of ["null", "[]", '{"name":"x"}']) await refused(read(text), "is not a result of cache-race-lab");
  await refused(read('{"format":3}'), "has format 3, and this version reads formats up to 2");
  await refused(read(Buffer.from(`\ufeff${json}`, "utf16le")), "is not UTF-8");
});

test("damage deep inside is named by its path", async () => {
  await refused(read(json.replace('"harm"', '"hurt"')), "results.0.races.0.harm is missing");
  await refused(read(json.replace('"sentAfter": 3', '"sentAfter": 99')), "refers to a later one");
  await refused(read(json.replace('"verdict": "race"', '"verdict": "safe"')), "better than that of one of the rows");
});

test("a damaged result is either refused or rendered", () => {
  const junk = fc.constantFrom(undefined, null, -1, 99, 0.5, "", "constructor", [], {}, true);
  fc.assert(
    fc.property(fc.nat(600), junk, (place, replacement) => {
      let seen = 0;
      const damaged = JSON.parse(json, (_, value) => (seen++ === place ? replacement : value));
      if (flawIn(damaged) === undefined) assert.not.match(renderText(damaged, { colour: false }), /undefined|NaN/);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test("a write that fails part of the way leaves the earlier file, and nothing else", async () => {
  const own = mkdtempSync(join(folder, "write-"));
  const path = join(own, "report.html");
  await writeAtomically(path, "earlier");
  const script = `import { writeAtomically } from "#lab/reports/saved";
    await writeAtomically(process.argv[1], "x".repeat(1e6)).catch((error) => console.log(error.name, error.message));`;
  const limited = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, "--input-type=module", "-e", script, path];
  assert.match(spawnSync("sh", limited, { encoding: "utf8" }).stdout, /^LabError Cannot write .*report\.html: EFBIG/);
  assert.is(readFileSync(path, "utf8"), "earlier");
  assert.equal(readdirSync(own), ["report.html"]);
});

test("writing through a link replaces its target, which stays private", async () => {
  const [target, link] = [join(folder, "target.html"), join(folder, "link.html")];
  writeFileSync(target, "earlier", { mode: 0o600 });
  symlinkSync(target, link);
  await writeAtomically(link, "later");
  assert.equal([readFileSync(target, "utf8"), statSync(target).mode & 0o777], ["later", 0o600]);
});

test.run();
