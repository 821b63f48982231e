import { format } from "node:util";
import type { Reply } from "../messages.ts";

const ERRORS = {
  ER_BAD_NULL_ERROR: [1048, "23000", "Column '%s' cannot be null"],
  ER_TABLE_EXISTS_ERROR: [1050, "42S01", "Table '%s' already exists"],
  ER_BAD_TABLE_ERROR: [1051, "42S02", "Unknown table '%s'"],
  ER_NON_UNIQ_ERROR: [1052, "23000", "Column '%s' is ambiguous"],
  ER_BAD_FIELD_ERROR: [1054, "42S22", "Unknown column '%s'"],
  ER_DUP_FIELDNAME: [1060, "42S21", "Duplicate column name '%s'"],
  ER_DUP_KEYNAME: [1061, "42000", "Duplicate key name '%s'"],
  ER_DUP_ENTRY: [1062, "23000", "Duplicate entry '%s' for key '%s'"],
  ER_NONUNIQ_TABLE: [1066, "42000", "Not unique table/alias: '%s'"],
  ER_MULTIPLE_PRI_KEY: [1068, "42000", "Multiple primary key defined"],
  ER_KEY_COLUMN_DOES_NOT_EXITS: [1072, "42000", "Key column '%s' doesn't exist in table"],
  ER_WRONG_AUTO_KEY: [
    1075,
    "42000",
    "Incorrect table definition; there can be only one auto column and it must be defined as a key",
  ],
  ER_CANT_REMOVE_ALL_FIELDS: [1090, "42000", "You can't delete all columns with ALTER TABLE; use DROP TABLE instead"],
  ER_CANT_DROP_FIELD_OR_KEY: [1091, "42000", "Can't DROP '%s'; check that column/key exists"],
  ER_UNKNOWN_TABLE: [1109, "42S02", "Unknown table '%s' in MULTI DELETE"],
  ER_FIELD_SPECIFIED_TWICE: [1110, "42000", "Column '%s' specified twice"],
  ER_INVALID_GROUP_FUNC_USE: [1111, "HY000", "Invalid use of group function"],
  ER_WRONG_VALUE_COUNT_ON_ROW: [1136, "21S01", "Column count doesn't match value count"],
  ER_INVALID_USE_OF_NULL: [1138, "22004", "Invalid use of NULL value"],
  ER_NO_SUCH_TABLE: [1146, "42S02", "Table '%s' doesn't exist"],
  ER_KEY_DOES_NOT_EXITS: [1176, "42000", "Key '%s' doesn't exist in table '%s'"],
  ER_LOCK_DEADLOCK: [1213, "40001", "Deadlock found when trying to get lock; try restarting transaction"],
  ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT: [
    1222,
    "21000",
    "The used SELECT statements have a different number of columns",
  ],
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
  ER_DROP_INDEX_FK: [1553, "HY000", "Cannot drop an index that is needed in the foreign key constraint '%s'"],
  ER_CANT_CHANGE_TX_CHARACTERISTICS: [
    1568,
    "25001",
    "Transaction characteristics can't be changed while a transaction is in progress",
  ],
  ER_DATA_OUT_OF_RANGE: [1690, "22003", "BIGINT UNSIGNED value is out of range"],
  ER_TRUNCATE_ILLEGAL_FK: [1701, "42000", "Cannot truncate a table referenced in a foreign key constraint (%s)"],
  ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION: [1792, "25006", "Cannot execute statement in a READ ONLY transaction."],
  ER_FK_CANNOT_OPEN_PARENT: [1824, "HY000", "Failed to open the referenced table '%s'"],
  ER_FK_DUP_NAME: [1826, "HY000", "Duplicate foreign key constraint name '%s'"],
  ER_FK_COLUMN_CANNOT_DROP: [1828, "HY000", "Cannot drop column '%s': needed in a foreign key constraint '%s'"],
  ER_FK_COLUMN_CANNOT_DROP_CHILD: [1829, "HY000", "Cannot drop column '%s': needed in a foreign key constraint '%s'"],
  ER_FK_COLUMN_NOT_NULL: [
    1830,
    "HY000",
    "Column '%s' cannot be NOT NULL: needed in a foreign key constraint '%s' SET NULL",
  ],
  ER_NON_DEFAULT_VALUE_FOR_GENERATED_COLUMN: [
    3105,
    "HY000",
    "The value specified for generated column '%s' in table '%s' is not allowed.",
  ],
  ER_INVALID_JSON_TEXT: [3140, "22032", "Invalid JSON text in value for column '%s'."],
  ER_LOCK_NOWAIT: [
    3572,
    "HY000",
    "Statement aborted because lock(s) could not be acquired immediately and NOWAIT is set.",
  ],
  ER_FK_CANNOT_DROP_PARENT: [
    3730,
    "HY000",
    "Cannot drop table '%s' referenced by a foreign key constraint '%s' on table '%s'.",
  ],
  ER_FK_INCOMPATIBLE_COLUMNS: [
    3780,
    "HY000",
    "Referencing column '%s' and referenced column '%s' in foreign key constraint '%s' are incompatible.",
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
