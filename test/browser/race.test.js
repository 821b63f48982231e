import * as assert from "uvu/assert";
import { sim } from "../reports/real.js";
import { resultOf, sampleRow } from "../reports/samples.js";
import { browserSuite } from "./pages.js";

const { test, visit } = browserSuite("a race's page");

const textbook = () => sim("run --strategy delete-after --scenario read-write");
const currentStep = async (page) => Number(await page.innerText(".schedule [aria-current] .number"));

test("the first screen has the verdict, the harm, the scope and the whole diagram", () =>
  visit(textbook(), async (page) => {
    const [race] = textbook().results[0].races;
    assert.is(await page.innerText("header .badge"), "✗ RACE");
    assert.is(await page.innerText(".lede"), race.harm);
    assert.match(await page.innerText(".facts"), "1 reader and 1 writer");
    assert.equal(
      await page.locator(".schedule .label code").allTextContents(),
      race.steps.map(({ text }) => text),
    );
    const { y, height } = await page.locator(".schedule .diagram").boundingBox();
    assert.ok(y + height <= page.viewportSize().height);
  }));

test("clicking a step shows the state after it and the source line that issued it", () =>
  visit(textbook(), async (page) => {
    for (const [at, { values, site }] of textbook().results[0].races[0].steps.entries()) {
      await page.locator(".schedule .step").nth(at).click();
      assert.is(await currentStep(page), at + 1);
      const details = await page.textContent(".details");
      assert.match(details, `primary${values.primary}cache${values.cache[0]?.value ?? "empty"}`);
      assert.is(details.includes("(stale)"), values.stale);
      if (site) assert.match(details, `${site.file}:${site.line}${site.code}`);
    }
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
      await page.keyboard.press(key);
      assert.is(await currentStep(page), expected, key);
      const [step, stepper] = await Promise.all(
        [".schedule [aria-current]", ".stepper"].map((it) => page.locator(it).boundingBox()),
      );
      assert.ok(step.y >= 0 && step.y + step.height <= stepper.y + 1, key);
    }
    await page.getByLabel("Previous step").click();
    assert.is(await currentStep(page), 38);
  }));

test("the argument's links open their steps", () =>
  visit(textbook(), async (page) => {
    const { argument } = textbook().results[0].races[0];
    for (const [link, at] of argument.flatMap(({ steps }) => steps).entries()) {
      await page.locator(".argument button").nth(link).click();
      assert.is(await currentStep(page), at + 1);
    }
    assert.is(await page.locator(".argument li").count(), argument.length);
  }));

test("a late send, a late reply, replication, a timer and faults each have their mark", () =>
  visit(resultOf([sampleRow()]), async (page) => {
    const stepsWith = (mark) => page.locator(`.schedule .step:has(${mark}) .number`).allInnerTexts();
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
    const sides = await page.locator(".pair figure").all();
    const numbers = await Promise.all(sides.map((side) => side.locator(".marked .number").allInnerTexts()));
    assert.equal(
      numbers,
      [difference.steps, marked].map((steps) => steps.toSorted((a, b) => a - b).map((at) => `${at + 1}`)),
    );
    assert.is((await sides[0].boundingBox()).y, (await sides[1].boundingBox()).y);
  }));

test("Copy puts the command on the clipboard", () =>
  visit(
    textbook(),
    async (page) => {
      await page.getByRole("button", { name: "Copy" }).first().click();
      await page.getByText("Copied").waitFor();
      assert.match(
        await page.evaluate(() => navigator.clipboard.readText()),
        /^sim run --strategy delete-after --scenario read-write/,
      );
    },
    { permissions: ["clipboard-read", "clipboard-write"] },
  ));

test("a pass says what was and was not covered", () =>
  visit(sim("run --strategy lease --scenario read-write"), async (page) => {
    const text = await page.innerText("main");
    assert.match(
      text,
      /✓ SAFE[^]*What was checked[^]*converges[^]*What was not covered[^]*fresh-reads[^]*lagging replica/,
    );
  }));

test.run();
