import type { Reply } from "../../messages.ts";
import { STATUS } from "./responses.ts";

const BEGIN = /^(begin|start\s+transaction)\b/i;
const END = /^(commit|rollback)\b(?!\s+(work\s+)?to\b)/i;
const AUTOCOMMIT = /^set\b.*\bautocommit\s*=\s*['"]?(\w+)/is;
const DEADLOCK = 1213;

/** The status flags after a statement. mariadb sends a COMMIT or ROLLBACK only if they show an open transaction. */
export function statusAfter(status: number, sql: string, reply: Reply): number {
  const outside = status & ~STATUS.IN_TRANSACTION;
  if ("failure" in reply) return status;
  const setting = AUTOCOMMIT.exec(sql)?.[1];
  if ("sqlError" in reply) {
    if (reply.sqlError.errno === DEADLOCK) return outside;
  } else if (END.test(sql)) return outside;
  else if (BEGIN.test(sql)) return status | STATUS.IN_TRANSACTION;
  else if (setting && /^(0|off|false)$/i.test(setting)) return status & ~STATUS.AUTOCOMMIT;
  else if (setting) return status & STATUS.AUTOCOMMIT ? status : STATUS.AUTOCOMMIT;
  return status & STATUS.AUTOCOMMIT || /^set\b/i.test(sql) ? status : status | STATUS.IN_TRANSACTION;
}
