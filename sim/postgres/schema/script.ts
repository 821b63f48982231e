/** Runs a schema's files as psql would, with what pg_dump writes into them. */
import { LabError } from "../../errors.ts";
import type { Notice } from "../../messages.ts";
import type { SchemaScript } from "../../process/types.ts";
import type { Answer } from "../exchange.ts";
import type { Backend } from "../pglite/backend.ts";
import { EXTENSIONS } from "../pglite/start.ts";
import { parse, type Statement } from "../statement.ts";

const COPY = /^(COPY\s[^;]*?\sFROM\s+)stdin([^;]*;)[^\n]*\n([^]*?)^\\\.$/gim;
/** The commands of psql that pg_dump writes. None matters to a single database. */
const META_COMMAND = /^\\(restrict|unrestrict|connect|c|set|encoding)\b.*/;
const MISSING_ROLE = /^role "(.*)" does not exist$/;
/** Every database name leads to the one database. */
const ABOUT_THE_DATABASE =
  /^((CREATE|DROP) DATABASE|ALTER DATABASE \S+ OWNER|(COMMENT|GRANT|REVOKE)\b[^;']*? ON DATABASE)\b/i;

/** A script's statements. The data of each `COPY ... FROM stdin` is handed to `save`, which gives a path for it. */
export function statementsOf({ name, sql }: SchemaScript, save: (data: string) => string): Statement[] {
  let text = sql.replaceAll(COPY, (whole, head: string, tail: string, data: string) => {
    const lines = whole.slice(head.length + "stdin".length + tail.length).replaceAll(/[^\n]/g, "");
    return `${head}'${save(data)}'${tail}${lines}`;
  });
  for (;;) {
    const parsed = parse(text);
    if (Array.isArray(parsed)) return parsed.filter((statement) => !ABOUT_THE_DATABASE.test(statement.sql));
    // Only the parser can tell a command of psql from a line inside a string. Its position counts code points.
    const before = Array.from(text).slice(0, parsed.position).join("");
    const rest = text.slice(before.length);
    if (!META_COMMAND.test(rest)) throw new LabError(`${name}, line ${before.split("\n").length}: ${parsed.message}`);
    text = before + rest.replace(META_COMMAND, "");
  }
}

/** The refusal for an extension that PGlite lacks. Its own message would look like an error from a real server. */
export function unavailable({ M: message }: Notice): string | undefined {
  const [, name] = /^extension "(.*)" is not available$/.exec(message) ?? [];
  return (
    name &&
    `The extension ${name} is not modelled: the lab has ${EXTENSIONS.join(", ").replace("uuid_ossp", "uuid-ossp")}.`
  );
}

/** A dump names the owners of its tables, but does not create them. Gives the CREATE ROLE that an error calls for. */
export function createMissingRole(sql: string, { error }: Answer): string | undefined {
  const [, role] = MISSING_ROLE.exec(error?.M ?? "") ?? [];
  return role && !/^DROP\b/i.test(sql) ? `CREATE ROLE "${role.replaceAll('"', '""')}"` : undefined;
}

export function runScripts(backend: Backend, scripts: readonly SchemaScript[]): void {
  let files = 0;
  const save = (data: string): string => {
    backend.native.runtime.FS.writeFile(`/tmp/copy-${++files}`, data);
    return `/tmp/copy-${files}`;
  };
  for (const script of scripts) {
    try {
      for (const statement of statementsOf(script, save)) runStatement(backend, script.name, statement);
      backend.run("COMMIT");
    } finally {
      backend.run("ROLLBACK; RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL");
    }
  }
}

function runStatement(backend: Backend, file: string, statement: Statement): void {
  const { sql, line, action } = statement;
  const failure = (message: string): Error => new LabError(`${file}, line ${line}: ${message}`);
  if (action.kind === "refused" && !action.inScripts) throw failure(`${action.what} is not modelled.`);
  if (action.kind === "ignored") return;
  const answer = backend.send(sql);
  if (!answer.error) return;
  const first = createMissingRole(sql, answer);
  if (!first || backend.send(first).error) throw failure(unavailable(answer.error) ?? answer.error.M);
  runStatement(backend, file, statement);
}
