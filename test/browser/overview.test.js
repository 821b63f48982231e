import * as assert from "uvu/assert";
import { sim, smallComparison } from "../reports/real.js";
import { sampleMeasurement, sampleTuning } from "../reports/samples.js";
import { box, click, inEachBrowser, press, text, texts } from "./pages.js";

const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel);

/** The text of the chart with this title. */
const chart = async (page, title) => (await texts(page, ".chart")).find((it) => it.startsWith(title));

inEachBrowser("pages of many rows", (test, visit) => {
  test("every cell of a comparison opens the race that it names, and a pass opens none", () =>
    visit(smallComparison(), async (page) => {
      const opened = await page.evaluate(async () => {
        const seen = [];
        for (const cell of document.querySelectorAll("a.mark")) {
          cell.click();
          while (cell.getAttribute("aria-current") !== "true") await new Promise((resolve) => setTimeout(resolve));
          const [title, lede] = ["#detail h2", "#detail .lede"].map((it) => document.querySelector(it).textContent);
          seen.push({ label: cell.ariaLabel, title, lede, cause: document.querySelector("aside h2")?.textContent });
        }
        return seen;
      });
      const rows = smallComparison().results;
      assert.is(opened.length, rows.length + 2 * Object.keys(rows[0].checks).length);
      for (const { label, title, lede, cause } of opened) {
        const [, strategy, named, check, scenario] = /^(.*?), .*?: [\w-]+(?: \((.*) breaks (.*) in (.*)\))?$/.exec(
          label,
        );
        assert.is(cause, named && `Cause: ${named}`, label);
        assert.match(title, `${strategy} in ${scenario ?? ""}`);
        const { races = [] } = rows.find((row) => row.strategy === strategy && row.scenario === scenario) ?? {};
        assert.match(lede, races.find((race) => race.cause === named && race.check === check)?.harm ?? /^No /, label);
      }
    }));

  test("an address opens the same race in a report that is made again, or says that it is gone", async () => {
    let address, harm;
    await visit(smallComparison(), async (page) => {
      await click(page, "[aria-label^='lease, fresh-reads: race']");
      [address, harm] = [new URL(page.url()).hash, await text(page, "#detail .lede")];
      await page.evaluate(() => history.back());
      await page.waitForSelector("#detail", { hidden: true });
    });
    const rows = smallComparison().results;
    const remade = (results) => ({ ...smallComparison(), results });
    await visit(
      remade(rows.toReversed()),
      async (page) => {
        assert.match(await text(page, "#detail h2"), "lease in");
        assert.is(await text(page, "#detail .lede"), harm);
      },
      { address },
    );
    await visit(
      remade(rows.filter(({ strategy }) => strategy !== "lease")),
      async (page) => {
        assert.match(await text(page, "[role=alert]"), "does not have");
        assert.is(await page.$("#detail"), null);
      },
      { address },
    );
  });

  test("each table is one stop for Tab, and the arrow keys move within it", () =>
    visit(smallComparison(), async (page) => {
      await press(page, "Tab");
      assert.match(await focused(page), "delete-after, one-writer");
      await press(page, "ArrowRight", "ArrowDown", "ArrowDown");
      assert.match(await focused(page), "lease, read-write");
      await press(page, "Tab");
      assert.match(await focused(page), "delete-after, converges");
      await press(page, "Enter");
      assert.is(await page.evaluate(() => document.activeElement.id), "detail");
    }));

  test("a comparison says what each strategy does", () =>
    visit(smallComparison(), async (page) => {
      for (const { name, description } of sim("list").strategies.filter((it) => /^(lease|delete-after)$/.test(it.name)))
        assert.match(await text(page, "main"), `${name}\t${description}`);
    }));

  test("one shard of a comparison is inconclusive, marks what was not run, and has no ranking", () =>
    visit(
      sim("compare --strategy delete-after --strategy lease --scenario one-writer --scenario crash --shard 1/2"),
      async (page) => {
        assert.match(await text(page, "header"), /INCONCLUSIVE[^]*shard 1\/2[^]*not ranked/);
        assert.equal(await texts(page, ".matrix:first-child td:last-child .mark"), ["…", "…"]);
        assert.not.match((await texts(page, ".matrix:last-child .mark")).join(), "✓");
      },
    ));

  test("tune draws each value where its axis says", () =>
    visit(sampleTuning(), async (page) => {
      const middle = async (selector) => (({ x, width }) => Math.round(x + width / 2))(await box(page, selector));
      assert.is(await text(page, ".tried .ticks span:last-child"), "1,000");
      assert.is(await middle(".attempt:last-child b"), await middle(".tried .ticks span:last-child"));
      assert.equal(await texts(page, ".bars strong"), ["+ 500 ms", "+ 60 ms", "− 5 ms", "= 555 ms"]);
    }));

  test("measure charts the load over time with each row's events, and each tier's hit ratio", () =>
    visit(sampleMeasurement(), async (page) => {
      assert.match(await chart(page, "Load on the replicas"), /queries a second[^]*seconds of virtual time/);
      assert.match(
        await text(page, ".events"),
        /^1\s+20 s: node 2 is removed \(33% of the keys move\), in delete-after and lease$/,
      );
      const lines = async () => (await page.$$(".wide .chart:first-child polyline")).length;
      assert.is(await lines(), 2);
      await click(page, ".choices input", 1);
      assert.is(await lines(), 1);
      assert.match(await text(page, ".events"), /, in delete-after$/);
      assert.match(await chart(page, "Hit ratio by tier"), /proxy\s+30% of 30,000/);
    }));

  test("a sweep's axis has its values with their unit, and a strategy that lacks the parameter is a level line", () =>
    visit(
      sim("measure --strategy double-delete --strategy lease --sweep delay=0,50ms,5s --duration 1s"),
      async (page) => {
        assert.equal(await texts(page, "section:first-of-type .chart:first-child .ticks span"), [
          "0 ms",
          "50 ms",
          "5 s",
        ]);
        assert.match(
          await page.$eval(".chart polyline:last-child", (it) => it.getAttribute("points")),
          /^0,([\d.]+) 100,\1$/,
        );
        assert.not.match(await text(page, "main"), /undefined|NaN/);
      },
    ));

  test("each row's database load is over its own duration", async () => {
    const result = sim("measure --strategy delete-after --sweep duration=1s,2s --reads 200");
    await visit(result, async (page) => {
      const dots = await page.$$eval(".chart:nth-child(4) .dot", (all) => all.map(({ title }) => title));
      const loads = result.rows.map(({ queries }, at) => Math.round((queries.primary + queries.replica) / (at + 1)));
      assert.equal(
        dots,
        loads.map((load) => `delete-after: ${load}`),
      );
    });
  });

  test("measure says first that requests failed, and gives no figure where it has no samples", () =>
    visit(
      sim(
        "measure --strategy delete-after --strategy lease --writes 0 --duration 1s --db-latency 20ms..30ms --db-concurrency 1 --db-timeout 50ms",
      ),
      async (page) => {
        assert.match(await text(page, "header"), /\d% of requests failed/);
        assert.match(await chart(page, "Write latency"), "no samples");
        assert.not.match(await text(page, ".figures"), /\b0 ms/);
      },
    ));
});
