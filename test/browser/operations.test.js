import * as assert from "uvu/assert";
import { sampleApplication } from "../reports/applications.js";
import { DESKTOP, PHONE } from "./browsers.js";
import { box, click, inEachBrowser, press, printed, text, texts } from "./pages.js";

inEachBrowser("the page of an application", (test, visit) => {
  test("the first screen is the table, in which each kind of cell has a mark of its own", async () => {
    for (const viewport of [DESKTOP, PHONE]) {
      await visit(
        sampleApplication(),
        async (page) => {
          assert.ok((await box(page, ".matrix table")).bottom <= viewport.height);
          const marks = (await texts(page, ".matrices .legend .badge")).map((it) => it.split(" "));
          for (const kind of ["always", "overlap", "fault", "tolerated", "passed", "unrelated"])
            assert.ok(
              marks.some(([, name]) => name === kind),
              kind,
            );
          assert.is(new Set(marks.map(([mark]) => mark)).size, marks.length);
        },
        { viewport },
      );
    }
  });

  test("a cell opens its finding, with the field, the diagram, the cause and the repairs", () =>
    visit(sampleApplication(), async (page) => {
      await click(page, ".mark[aria-label^='profile after rename']");
      assert.match(await text(page, "#detail h2"), /overlap\s+profile is wrong after rename/);
      assert.equal(await texts(page, ".harm dd"), ["[0].title", '"Lamp"', '"Title 1"', "up to 60 s"]);
      assert.ok((await page.$$(".schedule .step")).length > 0);
      assert.is(await text(page, "aside h2"), "Cause: stale-fill");
      assert.match(
        await text(page, ".repairs"),
        /also delete profile:1[^]*safe[^]*src\/shop\.js:40[^]*await db\.query/,
      );
      await click(page, "#detail .tabs a", 1);
      assert.is(await text(page, "aside h2"), "Cause: lost-invalidation");
      await click(page, ".back");
      assert.ok(await page.evaluate(() => document.activeElement.matches(".mark")));
    }));

  test("every finding that fails is printed", () =>
    visit(sampleApplication(), async (page) => {
      const failing = sampleApplication().results.flatMap(({ races }) => races);
      assert.is((await printed(page, ".schedule")).length, failing.length);
    }));

  test("with 50 reads and 50 writes on a phone, the keys reach every corner, and a cell's names stay in view", () =>
    visit(
      sampleApplication({ size: 50 }),
      async (page) => {
        assert.is((await page.$$(".matrix [tabindex='0']")).length, 1);
        await press(page, "Tab");
        for (const keys of [
          ["End"],
          Array(6).fill("PageDown"),
          ["ArrowLeft", "PageUp"],
          ["Home"],
          Array(6).fill("PageUp"),
        ]) {
          await press(page, ...keys);
          const hidden = await page.evaluate(() =>
            [document.activeElement, ...document.querySelectorAll(".matrix .active")].flatMap((it) => {
              const { x, y, width, height } = it.getBoundingClientRect();
              return it.contains(document.elementFromPoint(x + width / 2, y + height / 2)) ? [] : it.title;
            }),
          );
          assert.equal(hidden, [], keys.join());
        }
        assert.match(await text(page, ".matrix .hint"), /^profile, \(no write\)/);
      },
      { viewport: PHONE },
    ));
});
