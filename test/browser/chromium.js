// Opens reports in the Chromium on PATH, or the one that CHROMIUM names.
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { renderHtml } from "#lab/reports/html";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 720 };

function findChromium() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  return found;
}

export async function launch() {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [
      "--disable-gpu",
      "--disable-lcd-text",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  const folder = await mkdtemp(join(tmpdir(), "cache-race-lab-pages-"));
  let pages = 0;
  return {
    /** `problems` collects console errors, exceptions, dialogs and every request but that for the file itself. */
    async open(result, options) {
      const file = join(folder, `${++pages}.html`);
      await writeFile(file, await renderHtml(result));
      const url = pathToFileURL(file).href;
      const page = await browser.newPage({ viewport: DESKTOP, offline: true, ...options });
      const problems = [];
      page.on("console", (message) => problems.push(message.text()));
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
      page.on("request", (request) => request.url().startsWith(url) || problems.push(`request: ${request.url()}`));
      await page.goto(url);
      await page.waitForSelector("h1");
      return { page, problems };
    },
    async close() {
      await browser.close();
      await rm(folder, { recursive: true });
    },
  };
}
