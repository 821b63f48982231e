import * as assert from "uvu/assert";
import { longRow, sampleApplication } from "../reports/applications.js";
import { clusterRace, retries, severalCauses, sim, smallComparison, tuning } from "../reports/real.js";
import { resultOf, sampleMeasurement, sampleRow, sampleTuning, withText } from "../reports/samples.js";
import { DESKTOP, PHONE } from "./browsers.js";
import { drawn, inEachBrowser } from "./pages.js";

const longRace = resultOf([sampleRow({ rounds: 4 })]);
const PAGES = {
  "several scenarios of one strategy": severalCauses,
  "an application": sampleApplication,
  "an application with 50 reads and 50 writes": () => sampleApplication({ size: 50 }),
  "long keys and values": () => resultOf([longRow()]),
  "the matrix": smallComparison,
  "a 40-step race with faults": () => longRace,
  "a race through a queue": retries,
  "a cluster's race": clusterRace,
  "a pass": () => sim("run --strategy lease --scenario busy"),
  "tune, and its race with times": tuning,
  "a cluster's events over time": () =>
    sim(
      "measure --strategy lease --topology cluster --duration 4s --reads 200 --event 1s:node-down=2 --event 1.1s:node-add",
    ),
  "a sweep": () =>
    sim("measure --strategy double-delete --strategy lease --sweep delay=0,50,1000 --duration 2s --reads 200"),
};

/** Runs in the page: the pieces of text that leave it or cover one another. */
function misplacedText() {
  const boxes = [];
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    // A name that is only for screen readers takes no room, and a step's details scroll in their own box.
    if (node.parentElement.closest(".who")?.offsetWidth === 1 || node.parentElement.closest(".details")) continue;
    // So does a large table, whose headings cover what has scrolled beneath them.
    if (node.parentElement.closest(".dense .scroller")) continue;
    const range = document.createRange();
    range.selectNode(node);
    if (node.data.trim()) boxes.push(...[...range.getClientRects()].map((box) => ({ box, node })));
  }
  const SLACK = 3;
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > SLACK &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SLACK;
  return boxes.flatMap(({ box, node }, at) => {
    if (box.left < 0 || box.right > innerWidth) return `${node.data} leaves the page`;
    const other = boxes.slice(0, at).find((it) => it.node !== node && overlap(it.box, box));
    return other ? `${node.data} covers ${other.node.data}` : [];
  });
}

/** Only Chromium can show a page's print styles on its screen. */
const canEmulatePrint = (browser) => browser === "Chromium";

inEachBrowser(
  "layout and escaping, in the dark scheme",
  (test, visit, browser) => {
    for (const [name, result] of Object.entries(PAGES)) {
      test(`no text overlaps or is cut off in ${name}`, () =>
        visit(result(), async (page) => {
          const paper = { width: 718, height: 1000 };
          for (const viewport of [DESKTOP, PHONE, ...(canEmulatePrint(browser) ? [paper] : [])]) {
            await page.setViewport(viewport);
            if (viewport === paper) {
              await page.emulateMediaType("print");
              await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
            }
            await drawn(page);
            assert.equal(await page.evaluate(misplacedText), [], `at ${viewport.width}`);
            const spill = await page.$eval("html", (root) => root.scrollWidth - root.clientWidth);
            assert.is(spill, 0, `at ${viewport.width}`);
          }
        }));
    }

    test("the page follows the dark scheme on screen, and prints light", () =>
      visit(longRace, async (page) => {
        const background = () => page.$eval(".card", (card) => getComputedStyle(card).backgroundColor);
        assert.is(await background(), "rgb(24, 29, 38)");
        if (!canEmulatePrint(browser)) return;
        await page.emulateMediaType("print");
        assert.is(await background(), "rgb(255, 255, 255)");
      }));

    test("markup in users' text shows as typed, and a direction override is spelt out", async () => {
      const typed = `</script><!--<img src=x onerror="alert(1)">&amp;$&`;
      const results = [
        resultOf([sampleRow()]),
        resultOf([sampleRow()], { command: "compare" }),
        sampleApplication({ suffix: `${typed}\u202e` }),
        sampleTuning(),
        sampleMeasurement(),
      ];
      for (const result of results) {
        await visit(withText(result, `${typed}\u202e`), async (page) => {
          const text = await page.$eval("main", (main) => main.textContent);
          assert.match(text, `${typed}\\u202e`);
          assert.not.match(text, "\u202e");
          assert.equal([(await page.$$("img")).length, (await page.$$("script")).length], [0, 2]);
        });
      }
    });
  },
  { dark: true },
);
