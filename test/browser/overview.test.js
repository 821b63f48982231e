import { devNull } from "node:os";
import * as assert from "uvu/assert";
import { renderHtml } from "#lab/reports/html";
import { sim, smallComparison } from "../reports/real.js";
import { sampleMeasurement, sampleTuning } from "../reports/samples.js";
import { browserSuite } from "./pages.js";

const { test, visit } = browserSuite("pages of many rows");

test("the whole catalogue is under 2 MB", async () => {
  assert.ok(Buffer.byteLength(await renderHtml(sim(`compare --html ${devNull}`))) < 2_000_000);
});

test("every cell of the matrix opens its own row, and a race's cell its race", () =>
  visit(smallComparison(), async (page) => {
    const rows = smallComparison().results;
    const opened = await page.evaluate(async () => {
      const seen = [];
      for (const cell of document.querySelectorAll(".matrix:first-child a")) {
        cell.click();
        while (cell.getAttribute("aria-current") !== "true") await new Promise((resolve) => setTimeout(resolve));
        const title = document.querySelector("#detail h2").textContent;
        seen.push(`${title}, ${document.querySelectorAll(".schedule .step").length}`);
      }
      return seen.map((text) => text.slice(2));
    });
    assert.equal(
      opened,
      rows.map((it) => `${it.verdict} ${it.strategy} in ${it.scenario}, ${it.races[0]?.steps.length ?? 0}`),
    );
  }));

test("a check's cell opens a race that breaks that check, and the address keeps it", () =>
  visit(smallComparison(), async (page) => {
    const { races } = smallComparison().results.find(
      (it) => it.strategy === "delete-after" && it.checks["fresh-reads"] === "race",
    );
    await page.getByLabel("delete-after, fresh-reads: race").click();
    await page.reload();
    assert.is(await page.innerText("#detail .lede"), races.find(({ check }) => check === "fresh-reads").harm);
    await page.goBack();
    await page.locator("#detail").waitFor({ state: "detached" });
  }));

test("a run of every scenario has a tab for each cause", () =>
  visit(sim("run --strategy delete-after"), async (page) => {
    const causes = new Set(
      sim("run --strategy delete-after").results.flatMap(({ races }) => races.map(({ cause }) => cause)),
    );
    assert.ok(causes.size > 1);
    for (const cause of causes) {
      await page.locator("header").getByRole("link", { name: cause }).first().click();
      await page.getByRole("heading", { name: `Cause: ${cause}` }).waitFor();
    }
  }));

test("tune draws each value where its axis says", () =>
  visit(sampleTuning(), async (page) => {
    const middle = async (locator) => (({ x, width }) => Math.round(x + width / 2))(await locator.boundingBox());
    assert.is(
      await middle(page.locator(".attempt b").last()),
      await middle(page.locator(".tried .ticks").getByText("1,000")),
    );
    assert.equal(await page.locator(".bars strong").allInnerTexts(), ["+ 500 ms", "+ 60 ms", "− 5 ms", "= 555 ms"]);
  }));

test("measure charts the load over time with its events, and each tier's hit ratio", () =>
  visit(sampleMeasurement(), async (page) => {
    const load = page.locator(".chart", { hasText: "Load on the replicas" });
    assert.match(await load.innerText(), /queries a second[^]*seconds of virtual time/);
    assert.is(await load.locator(".event").innerText(), "1");
    assert.match(await page.innerText(".events"), /^1\s+20 s: node 2 is removed \(33% of keys move\)$/);
    assert.is(await load.locator("polyline").count(), 2);
    await page.getByLabel("lease").uncheck();
    assert.is(await load.locator("polyline").count(), 1);
    assert.match(await page.locator(".chart", { hasText: "by tier" }).first().innerText(), /proxy\s+30% of 30,000/);
  }));

test("a strategy that lacks the swept parameter is a level line", () =>
  visit(sim("measure --strategy double-delete --strategy lease --sweep delay=0,50 --duration 1s"), async (page) => {
    const points = await page.locator(".chart").first().locator("polyline").last().getAttribute("points");
    assert.match(points, /^0,([\d.]+) 100,\1$/);
    assert.not.match(await page.innerText("main"), "undefined");
  }));

test.run();
