// Remakes race-report.png: npm run build && node docs/images/remake.js
import { fileURLToPath } from "node:url";
import { launch } from "../../test/browser/chromium.js";
import { sim } from "../../test/reports/real.js";

const browser = await launch();
try {
  const { page } = await browser.open(sim("run --strategy delete-after"));
  await page.screenshot({ path: fileURLToPath(new URL("race-report.png", import.meta.url)) });
} finally {
  await browser.close();
}
