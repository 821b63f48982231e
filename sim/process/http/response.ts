/** A read or write may return the response of `fetch` as it is. */
import { statusError } from "./fetch.ts";

/** With these, a write has found nothing to do, as when it is repeated. */
const NOTHING_TO_DO = [404, 409, 410, 412];

/** Unlike `instanceof`, this does not make Node load its `fetch`. */
export const isResponse = (value: unknown): value is Response =>
  Object.prototype.toString.call(value) === "[object Response]";

/** For a read, the status and body. A write that the server turned down throws. */
export async function contentsOf(response: Response, op: string): Promise<unknown> {
  const { status, headers, url } = response;
  const text = response.bodyUsed && op !== "read" ? "" : await response.text();
  if (op === "read")
    return { status, body: text && headers.get("content-type")?.includes("json") ? JSON.parse(text) : text };
  if (status >= 400 && !NOTHING_TO_DO.includes(status)) throw statusError(url, status, text);
  return undefined;
}
