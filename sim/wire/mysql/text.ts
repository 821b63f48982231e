/** As much of SQL's lexical form as the wire needs. */

const COMMENT = /\/\*.*?\*\/|(?:--\s|#)[^\n]*/;
/** Strings, names and comments are matched so that whatever is inside one is passed over. */
const TOKEN = new RegExp(
  String.raw`(?:\b_binary\s*)?'(?:\\.|''|[^'\\])*'|"(?:\\.|[^"\\])*"|\`[^\`]*\`|${COMMENT.source}|\?`,
  "gis",
);
const LEADING_COMMENTS = new RegExp(String.raw`^(?:\s|${COMMENT.source})+`, "s");
const ESCAPES: Record<string, string | undefined> = { 0: "\0", b: "\b", n: "\n", r: "\r", t: "\t", Z: "\x1a" };

export const tokensOf = (sql: string): Iterable<RegExpExecArray> => sql.matchAll(TOKEN);

export const hasNamedPlaceholder = (sql: string): boolean => /:\w/.test(sql.replace(TOKEN, " "));

export const withoutLeadingComments = (sql: string): string => sql.replace(LEADING_COMMENTS, "");

function hexLiteral(token: string): string {
  const quoted = token.slice(token.indexOf("'") + 1, -1);
  const bytes = quoted.replace(/\\.|''/gs, (pair) => ESCAPES[pair[1]] ?? pair[1]);
  return `X'${Buffer.from(bytes, "latin1").toString("hex")}'`;
}

/** mariadb writes a Buffer as `_BINARY '...'` around its raw bytes, which are not UTF-8. They become a hex literal. */
export function sqlText(bytes: Buffer): string {
  const text = bytes.toString();
  if (!/_binary/i.test(text)) return text;
  const withHex = bytes.toString("latin1").replace(TOKEN, (token) => (token[0] === "_" ? hexLiteral(token) : token));
  return Buffer.from(withHex, "latin1").toString();
}
