// Remakes race.png from a real result: npm run picture
import { fileURLToPath } from "node:url";
import { launch } from "../../test/browser/browsers.js";
import { sim } from "../../test/reports/real.js";

const result = sim("run --strategy delete-after --scenario read-write");
const browser = await launch("Chromium");
try {
  const { page } = await browser.open(result);
  const { y, height } = await (await page.$(".race-view")).boundingBox();
  await page.screenshot({
    path: fileURLToPath(new URL("race.png", import.meta.url)),
    clip: { x: 0, y: 0, width: page.viewport().width, height: y + height + 16 },
  });
} finally {
  await browser.close();
}
