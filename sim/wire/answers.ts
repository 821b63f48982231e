import type { Link } from "./link.ts";

/** Keeps a connection's answers in the order of its requests, although some are ready at once and some need a reply. */
export class Answers {
  readonly #link: Link;
  readonly #waiting: { encode?: () => Buffer; last?: boolean }[] = [];

  constructor(link: Link) {
    this.#link = link;
  }

  /** Takes the next place. An answer is encoded when its turn comes, so it sees the effects of those before it. */
  reserve(last = false): (encode: () => Buffer) => void {
    const place: { encode?: () => Buffer; last: boolean } = { last };
    this.#waiting.push(place);
    return (encode) => {
      place.encode = encode;
      this.#flush();
    };
  }

  /** With `last`, the server closes the connection afterwards. */
  add(bytes: Buffer, last = false): void {
    this.reserve(last)(() => bytes);
  }

  #flush(): void {
    for (let next = this.#waiting[0]; next?.encode; next = this.#waiting[0]) {
      this.#waiting.shift();
      const bytes = next.encode();
      if (bytes.length > 0) this.#link.write(bytes);
      if (next.last) this.#link.end();
    }
  }
}
