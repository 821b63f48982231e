/** One page that needs nothing else: the viewer's built script and styles, and the result as JSON. */
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { pack } from "./payload.ts";
import type { Saved } from "./schema.ts";

const asset = (name: string): Promise<string> =>
  readFile(new URL(`viewer/${name}`, import.meta.resolve("#lab/reports/html")), "utf8");

const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

export async function renderHtml(result: Saved): Promise<string> {
  const [script, styles] = await Promise.all([asset("main.js"), asset("main.css")]);
  const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(styles)}; base-uri 'none'; form-action 'none'`;
  // Without a "<", nothing in the data can end its element or open a comment.
  const payload = pack(result).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cache-race-lab</title>
<style>${styles}</style>
</head>
<body>
<noscript>This report is drawn by the script inside it. Allow JavaScript to see it; it makes no network request.</noscript>
<main></main>
<script type="application/json" id="result">${payload}</script>
<script>${script}</script>
</body>
</html>
`;
}
