import { format } from "node:util";
import type { Reply } from "../messages.ts";

const ERRORS = {
  ER_BAD_NULL_ERROR: [1048, "23000", "Column '%s' cannot be null"],
  ER_BAD_TABLE_ERROR: [1051, "42S02", "Unknown table '%s'"],
  ER_NON_UNIQ_ERROR: [1052, "23000", "Column '%s' is ambiguous"],
  ER_BAD_FIELD_ERROR: [1054, "42S22", "Unknown column '%s'"],
  ER_DUP_ENTRY: [1062, "23000", "Duplicate entry '%s' for key '%s'"],
  ER_NONUNIQ_TABLE: [1066, "42000", "Not unique table/alias: '%s'"],
  ER_FIELD_SPECIFIED_TWICE: [1110, "42000", "Column '%s' specified twice"],
  ER_INVALID_GROUP_FUNC_USE: [1111, "HY000", "Invalid use of group function"],
  ER_WRONG_VALUE_COUNT_ON_ROW: [1136, "21S01", "Column count doesn't match value count"],
  ER_NO_SUCH_TABLE: [1146, "42S02", "Table '%s' doesn't exist"],
  ER_LOCK_DEADLOCK: [1213, "40001", "Deadlock found when trying to get lock; try restarting transaction"],
  ER_OPERAND_COLUMNS: [1241, "21000", "Operand should contain 1 column(s)"],
  ER_SUBQUERY_NO_1_ROW: [1242, "21000", "Subquery returns more than 1 row"],
  ER_WARN_DATA_OUT_OF_RANGE: [1264, "22003", "Out of range value for column '%s'"],
  WARN_DATA_TRUNCATED: [1265, "01000", "Data truncated for column '%s'"],
  ER_OPTION_PREVENTS_STATEMENT: [
    1290,
    "HY000",
    "The MySQL server is running with the --read-only option so it cannot execute this statement",
  ],
  ER_TRUNCATED_WRONG_VALUE: [1292, "22007", "Incorrect %s value: '%s' for column '%s'"],
  ER_SP_DOES_NOT_EXIST: [1305, "42000", "SAVEPOINT %s does not exist"],
  ER_NO_DEFAULT_FOR_FIELD: [1364, "HY000", "Field '%s' doesn't have a default value"],
  ER_TRUNCATED_WRONG_VALUE_FOR_FIELD: [1366, "HY000", "Incorrect %s value: '%s' for column '%s'"],
  ER_DATA_TOO_LONG: [1406, "22001", "Data too long for column '%s'"],
  ER_ROW_IS_REFERENCED_2: [1451, "23000", "Cannot delete or update a parent row: a foreign key constraint fails (%s)"],
  ER_NO_REFERENCED_ROW_2: [1452, "23000", "Cannot add or update a child row: a foreign key constraint fails (%s)"],
  ER_CANT_CHANGE_TX_CHARACTERISTICS: [
    1568,
    "25001",
    "Transaction characteristics can't be changed while a transaction is in progress",
  ],
  ER_DATA_OUT_OF_RANGE: [1690, "22003", "BIGINT UNSIGNED value is out of range"],
  ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION: [1792, "25006", "Cannot execute statement in a READ ONLY transaction."],
  ER_INVALID_JSON_TEXT: [3140, "22032", "Invalid JSON text in value for column '%s'."],
  ER_LOCK_NOWAIT: [
    3572,
    "HY000",
    "Statement aborted because lock(s) could not be acquired immediately and NOWAIT is set.",
  ],
  ER_CHECK_CONSTRAINT_VIOLATED: [3819, "HY000", "Check constraint '%s' is violated."],
} as const;

/** An error that MySQL itself would answer with. The strategy receives it, unlike a refusal. */
export class SqlError extends Error {
  readonly code: keyof typeof ERRORS;

  constructor(code: keyof typeof ERRORS, ...details: unknown[]) {
    super(format(ERRORS[code][2], ...details));
    this.code = code;
  }

  reply(): Reply {
    const [errno, sqlState] = ERRORS[this.code];
    return { sqlError: { code: this.code, errno, sqlState, message: this.message } };
  }
}

export function fail(code: keyof typeof ERRORS, ...details: unknown[]): never {
  throw new SqlError(code, ...details);
}
