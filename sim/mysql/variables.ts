/** System variables: those that can be read, and the settings that change nothing in the model. */
import { refuse } from "../errors.ts";
import type { Session } from "./session.ts";
import type { Cell } from "./values/types.ts";

/** Knex, TypeORM and Sequelize ask on connecting, and choose their dialect by it. */
export const VERSION = "8.0.0-cache-race-lab";

export const FIXED_VARIABLES: Record<string, string | number> = {
  auto_increment_increment: 1,
  character_set_client: "utf8mb4",
  character_set_connection: "utf8mb4",
  character_set_results: "utf8mb4",
  character_set_server: "utf8mb4",
  collation_connection: "utf8mb4_general_ci",
  collation_server: "utf8mb4_general_ci",
  lower_case_table_names: 0,
  max_allowed_packet: 2 ** 26,
  sql_mode:
    "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION",
  system_time_zone: "UTC",
  time_zone: "+00:00",
  version: VERSION,
  version_comment: "cache-race-lab",
  wait_timeout: 28_800,
};

const isolation = (session: Session): string => session.isolation.replace(" ", "-").toUpperCase();

const TEXT_SETTINGS: Record<string, (session: Session) => string> = {
  transaction_isolation: isolation,
  tx_isolation: isolation,
};
const FLAGS: Record<string, (session: Session) => boolean> = {
  autocommit: (session) => session.autocommit,
  foreign_key_checks: (session) => !session.skipsForeignKeys,
  transaction_read_only: (session) => session.readOnly,
};

/** Refuses a name that is not modelled. */
export function isTextVariable(name: string): boolean {
  if (![FIXED_VARIABLES, TEXT_SETTINGS, FLAGS].some((known) => Object.hasOwn(known, name)))
    refuse(`The variable @@${name}`);
  return name in TEXT_SETTINGS || typeof FIXED_VARIABLES[name] === "string";
}

export function readVariable(name: string, session: Session): Cell {
  return FIXED_VARIABLES[name] ?? TEXT_SETTINGS[name]?.(session) ?? Number(FLAGS[name](session));
}

/** Whether setting a variable to this value, in lower case, only restates what the model assumes. */
export function isAssumed(name: string, value: string): boolean {
  if (/^(names|character_set_(client|connection|results))$/.test(name)) return /^utf8(mb[34])?$/.test(value);
  if (name === "time_zone") return /^([+-]0?0:00|utc)$/.test(value);
  if (/^((wait|interactive|net_read|net_write)_timeout|session_track_\w+|sql_notes|unique_checks)$/.test(name))
    return true;
  return Object.hasOwn(FIXED_VARIABLES, name) && String(FIXED_VARIABLES[name]).toLowerCase() === value;
}
