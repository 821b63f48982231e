// Suites that run in each browser, and whose tests fail on any console message, exception or request.
import { suite } from "uvu";
import * as assert from "uvu/assert";
import { BROWSER_NAMES, launch } from "./browsers.js";

/** `define` gets a uvu suite whose tests share one browser, the way to visit a result in it, and the browser's name. */
export function inEachBrowser(title, define, options) {
  for (const name of BROWSER_NAMES) {
    const test = suite(`${title}, in ${name}`);
    let browser;
    test.before(async () => (browser = await launch(name, options)));
    test.after(() => browser.close());
    async function visit(result, use, where) {
      const { page, problems } = await browser.open(result, where);
      try {
        await use(page);
      } finally {
        await page.close();
      }
      assert.equal(problems, []);
    }
    define(test, visit, name);
    test.run();
  }
}

/** The text of each match, as it shows. */
export const texts = (page, selector) => page.$$eval(selector, (all) => all.map((it) => it.innerText));

export const text = async (page, selector) => (await texts(page, selector))[0];

export const box = (page, selector) => page.$eval(selector, (it) => it.getBoundingClientRect().toJSON());

/** Waits for the page to answer what has just been done to it. */
export const drawn = (page) =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));

export async function click(page, selector, at = 0) {
  const target = (await page.$$(selector))[at];
  await target.evaluate((it) => it.scrollIntoView({ block: "center" }));
  await target.click();
  await drawn(page);
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await drawn(page);
}

/** The text of each match while the page is being printed. */
export async function printed(page, selector) {
  await page.evaluate((selector) => {
    const look = () => (window.seen = [...document.querySelectorAll(selector)].map((it) => it.textContent));
    addEventListener("beforeprint", look);
  }, selector);
  await page.pdf();
  return page.evaluate(() => window.seen);
}
