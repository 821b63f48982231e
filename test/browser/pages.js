// A uvu suite whose tests share one browser, and fail on any console message, exception or request.
import { suite } from "uvu";
import * as assert from "uvu/assert";
import { launch } from "./chromium.js";

export function browserSuite(name) {
  const test = suite(name);
  let browser;
  test.before(async () => (browser = await launch()));
  test.after(() => browser.close());
  async function visit(result, use, options) {
    const { page, problems } = await browser.open(result, options);
    await use(page);
    await page.close();
    assert.equal(problems, []);
  }
  return { test, visit };
}
