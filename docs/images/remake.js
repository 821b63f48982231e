// Remakes race-report.png: npm run build && node docs/images/remake.js
import { devNull } from "node:os";
import { fileURLToPath } from "node:url";
import { launch } from "../../test/browser/chromium.js";
import { sim } from "../../test/reports/real.js";

const browser = await launch();
try {
  // With --html, the result includes the strategies that fix each race.
  const { page } = await browser.open(sim(`run --strategy delete-after --html ${devNull}`));
  await page.screenshot({ path: fileURLToPath(new URL("race-report.png", import.meta.url)) });
} finally {
  await browser.close();
}
