/** The usual ways in which code tests whether a client has connected. A match that is no such test costs only time. */

const PROPERTY = /\bisReady\b|\bstatus\b[^;]{0,80}["'`](ready|connect|connecting|wait)["'`]/;
/** The status may be compared with a constant, so its name counts anywhere but as an event's. */
const READY = /(?<!\.(?:on|once|off|addListener|removeListener)\(\s*)["'`]ready["'`]/;
const FLAG_AFTER_CONNECT = /\.connect\(\)[^]{0,200}?[^=!]=\s*true\b/;
/** It ends where a listener begins. */
const LISTENER = /["'`](?:ready|connect)["'`]\s*,|\.connect\(\)\s*\.then\(/g;
/** An assignment, or a function that is only named and so may hold one. */
const REMEMBERS = /[^=!<>]=[^=>]|\+\+|^\s*(?!resolve\b)[\w.]+\s*$/;

/** The text from a place inside a call up to the call's closing parenthesis. */
function restOfCall(text: string, start: number): string {
  let end = start;
  for (let depth = 0; end < text.length && (depth > 0 || text[end] !== ")"); end++)
    depth += Number(text[end] === "(") - Number(text[end] === ")");
  return text.slice(start, end);
}

/** Whether the source has such a test on any path, or keeps what a test would need. */
export function testsReadiness(source: string): boolean {
  const listeners = [...source.matchAll(LISTENER)].map((it) => restOfCall(source, it.index + it[0].length));
  return (
    [PROPERTY, READY, FLAG_AFTER_CONNECT].some((it) => it.test(source)) || listeners.some((it) => REMEMBERS.test(it))
  );
}
