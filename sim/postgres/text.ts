import type { DatabaseCommand } from "../messages.ts";

/** A command as a person reads it, with PostgreSQL's parameters written in. It is not for running. */
export function statementText({ sql, postgres }: DatabaseCommand): string {
  if (postgres?.step === "sync") return "end of the implicit transaction";
  if (postgres?.step === "describe") return `PREPARE ${sql}`;
  const values = postgres?.values ?? [];
  return sql.replaceAll(/'[^']*'|\$(\d+)/g, (whole, place?: string) => {
    const value = values[Number(place) - 1];
    if (value === undefined) return whole;
    if (value === null) return "NULL";
    if (typeof value === "object") return `'\\x${Buffer.from(value.binary, "latin1").toString("hex")}'`;
    return /^-?\d+(\.\d+)?$/.test(value) ? value : `'${value.replaceAll("'", "''")}'`;
  });
}
