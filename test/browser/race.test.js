import * as assert from "uvu/assert";
import { LONG_KEY, LONG_VALUE, longRow } from "../reports/applications.js";
import { severalCauses, sim } from "../reports/real.js";
import { resultOf, sampleRow } from "../reports/samples.js";
import { DESKTOP } from "./browsers.js";
import { box, click, inEachBrowser, press, printed, text, texts } from "./pages.js";

const textbook = () => sim("run --strategy delete-after --scenario read-write");
const currentStep = async (page) => Number(await text(page, ".schedule [aria-current] .number"));
const details = (page) => page.$eval(".details", (it) => it.textContent);

inEachBrowser("a race's page", (test, visit) => {
  test("the first screen has the verdict, the harm, the scope and the whole diagram", () =>
    visit(textbook(), async (page) => {
      const [race] = textbook().results[0].races;
      assert.is(await text(page, "header .badge"), "✗ RACE");
      assert.is(await text(page, ".lede"), race.harm);
      assert.match(await text(page, ".facts"), "1 reader and 1 writer");
      assert.equal(
        await texts(page, ".schedule .label code"),
        race.steps.map((step) => step.text),
      );
      assert.ok((await box(page, ".schedule .diagram")).bottom <= DESKTOP.height);
    }));

  test("clicking a step shows the state after it and the source line that issued it", () =>
    visit(textbook(), async (page) => {
      for (const [at, { values, site }] of textbook().results[0].races[0].steps.entries()) {
        await click(page, ".schedule .step", at);
        assert.is(await currentStep(page), at + 1);
        const shown = await details(page);
        assert.match(shown, `primary${values.primary}cache${values.cache[0]?.value ?? "empty"}`);
        assert.is(shown.includes("(stale)"), values.stale);
        if (site) assert.match(shown, `${site.file}:${site.line}${site.code}`);
      }
    }));

  test("a row of format 1 shows the built-in strategies that were safe", () =>
    visit(resultOf([sampleRow({ fixes: [{ strategy: "lease", params: { lease: 5000, ttl: 0 } }] })]), async (page) => {
      assert.match(await text(page, "aside"), /safe in the same scenario\s+lease \(lease=5000\)/);
    }));

  test("a step's details name its fault", () =>
    visit(resultOf([sampleRow()]), async (page) => {
      await click(page, ".schedule .step", 3);
      assert.match(await details(page), "faultcache failure");
    }));

  test("a long value is shortened until it is expanded, and a long key is spelt out", () =>
    visit(resultOf([longRow()]), async (page) => {
      assert.match(await text(page, ".schedule .legend"), LONG_KEY);
      assert.not.match(await text(page, "main"), LONG_VALUE);
      await click(page, ".details pre .more");
      assert.match(await text(page, ".details pre"), LONG_VALUE);
      await click(page, ".harm .more");
      assert.match(await text(page, ".harm"), LONG_VALUE);
    }));

  test("a copy in a process's memory has a band, which is marked stale", () =>
    visit(resultOf([longRow()]), async (page) => {
      assert.ok((await texts(page, ".schedule .band-name")).includes("reader-1's memory"));
      const stale = await page.$$eval(".schedule .step:last-child .band.stale", (all) => all.map((it) => it.title));
      assert.ok(stale.some((title) => title.startsWith("reader-1's memory")));
    }));

  test("keys and buttons step to either end and no further, keeping the step in view", () =>
    visit(resultOf([sampleRow({ rounds: 4 })]), async (page) => {
      await page.focus(".schedule");
      const moves = [
        ["Home", 1],
        ["ArrowLeft", 1],
        ["ArrowRight", 2],
        ["ArrowDown", 3],
        ["End", 40],
        ["ArrowRight", 40],
        ["ArrowUp", 39],
      ];
      for (const [key, expected] of moves) {
        await press(page, key);
        assert.is(await currentStep(page), expected, key);
        const [step, stepper] = [await box(page, ".schedule [aria-current]"), await box(page, ".stepper")];
        assert.ok(step.top >= 0 && step.bottom <= stepper.top + 1, key);
      }
      await click(page, "[aria-label='Previous step']");
      assert.is(await currentStep(page), 38);
    }));

  test("the argument's links open their steps", () =>
    visit(textbook(), async (page) => {
      const { argument } = textbook().results[0].races[0];
      for (const [link, at] of argument.flatMap(({ steps }) => steps).entries()) {
        await click(page, ".argument button", link);
        assert.is(await currentStep(page), at + 1);
      }
      assert.is((await page.$$(".argument li")).length, argument.length);
    }));

  test("a late send, a late reply, replication, a timer and faults each have their mark", () =>
    visit(resultOf([sampleRow()]), async (page) => {
      const stepsWith = (mark) => texts(page, `.schedule .step:has(${mark}) .number`);
      assert.equal(await stepsWith(".point.sent"), ["6"]);
      assert.equal(await stepsWith(".answer"), ["1", "3", "4", "6", "9"]);
      assert.equal(await stepsWith(".push"), ["5", "7"]);
      assert.equal(await stepsWith(".lower .sleeping"), ["4", "5", "6", "7"]);
      assert.equal(await stepsWith(".broken"), ["4", "10"]);
      assert.equal(await stepsWith(".band.stale"), ["9", "10"]);
    }));

  test("the nearest pass stands beside the race, with the difference marked on both", () =>
    visit(textbook(), async (page) => {
      const { difference, marked } = textbook().results[0].races[0].nearestPass;
      const sides = [".pair figure:first-child", ".pair figure:last-child"];
      assert.equal(
        await Promise.all(sides.map((side) => texts(page, `${side} .marked .number`))),
        [difference.steps, marked].map((steps) => steps.toSorted((a, b) => a - b).map((at) => `${at + 1}`)),
      );
      assert.is((await box(page, sides[0])).top, (await box(page, sides[1])).top);
    }));

  test("Copy puts the command on the clipboard", () =>
    visit(textbook(), async (page) => {
      await click(page, ".copyable button");
      await page.waitForSelector("::-p-text(Copied)");
      await page.evaluate(() => {
        const field = document.body.appendChild(document.createElement("textarea"));
        field.focus();
      });
      await page.keyboard.down("Control");
      await press(page, "v");
      await page.keyboard.up("Control");
      assert.match(
        await page.$eval("textarea", (it) => it.value),
        /^npx sim run --strategy delete-after --scenario read-write/,
      );
    }));

  test("a pass says what was and was not covered, the topology included", () =>
    visit(sim("run --strategy lease --scenario read-write"), async (page) => {
      assert.match(
        await text(page, "main"),
        /✓ SAFE[^]*one Redis[^]*What was checked[^]*converges[^]*What was not covered[^]*fresh-reads[^]*lagging replica[^]*a cluster/,
      );
    }));

  test("a run of several scenarios has a tab for each cause, and prints them all", () =>
    visit(severalCauses(), async (page) => {
      const rows = severalCauses().results;
      const causes = [...new Set(rows.flatMap(({ races }) => races.map(({ cause }) => `Cause: ${cause}`)))];
      assert.ok(causes.length > 1);
      for (const [at, cause] of causes.entries()) {
        await click(page, "header .tabs a", at);
        assert.is(await text(page, "aside h2"), cause);
      }
      assert.equal(await printed(page, "aside section:first-child h2"), causes);
    }));
});
