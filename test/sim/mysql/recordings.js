import { readdirSync, readFileSync } from "node:fs";

const folder = new URL("orms/", import.meta.url);

/** The SQL that query builders and ORMs have sent. */
export const RECORDINGS = readdirSync(folder).map((file) => {
  const [schema, statements] = readFileSync(new URL(file, folder), "utf8").split(/\r?\n\r?\n/);
  return { name: file.replace(".sql", ""), schema, statements: statements.trim().split("\n") };
});
