// Opens reports in the Chromium and the Firefox on PATH, or in those that CHROMIUM and FIREFOX name.
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { renderHtml } from "#lab/reports/html";

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 720 };

/** Firefox takes its colour scheme at launch only, so both do. */
const BROWSERS = {
  Chromium: {
    programs: ["chromium", "chromium-browser", "google-chrome"],
    options: (dark) => ({
      // Its sandbox does not start as root, which is how CI runs.
      args: [
        "--no-sandbox",
        "--disable-gpu",
        "--disable-lcd-text",
        "--disable-component-update",
        `--blink-settings=preferredColorScheme=${dark ? 0 : 1}`,
      ],
    }),
  },
  Firefox: {
    programs: ["firefox-esr", "firefox"],
    options: (dark) => ({
      browser: "firefox",
      extraPrefsFirefox: {
        "layout.css.prefers-color-scheme.content-override": dark ? 0 : 1,
        "dom.events.testing.asyncClipboard": true,
      },
    }),
  },
};

export const BROWSER_NAMES = Object.keys(BROWSERS);

function find(name) {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    BROWSERS[name].programs.map((program) => join(folder, program)),
  );
  const found = process.env[name.toUpperCase()] ?? candidates.find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not on PATH. Install it, or set ${name.toUpperCase()} to its path.`);
  return found;
}

export async function launch(name, { dark = false } = {}) {
  const browser = await puppeteer.launch({ executablePath: find(name), ...BROWSERS[name].options(dark) });
  const folder = await mkdtemp(join(tmpdir(), "cache-race-lab-pages-"));
  let pages = 0;
  return {
    /** `problems` collects console messages, exceptions, dialogs and every request but that for the file itself. */
    async open(result, { viewport = DESKTOP, address = "" } = {}) {
      const file = join(folder, `${++pages}.html`);
      await writeFile(file, await renderHtml(result));
      const url = pathToFileURL(file).href;
      const page = await browser.newPage();
      await page.setViewport(viewport);
      const problems = [];
      page.on("console", (message) => problems.push(message.text()));
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
      // Firefox loads a font of its own into every page, from a data URL.
      const isLocal = (request) => [url, "data:font/"].some((start) => request.url().startsWith(start));
      page.on("request", (request) => isLocal(request) || problems.push(`request: ${request.url()}`));
      await page.goto(url + address);
      return { page, problems };
    },
    async close() {
      await browser.close();
      await rm(folder, { recursive: true });
    },
  };
}
