/** The catalog as tables: those of information_schema and those behind SHOW, in the forms of MySQL 8. */
import { refuse } from "../../errors.ts";
import { cached } from "../../intern.ts";
import { fail } from "../errors.ts";
import { Rows } from "../innodb/rows.ts";
import type { Listing } from "../syntax/ast.ts";
import { collationNamed, DEFAULT_COLLATION } from "../values/collation.ts";
import { INT, TEXT, type Cell, type Type } from "../values/types.ts";
import { FIXED_VARIABLES } from "../variables.ts";
import { DEFAULT_ENCODING, type Encoding } from "./column.ts";
import { dataType, defaultText, extra, fullType, maximumLength, precision } from "./column-text.ts";
import { Table, type Index, type Reference, type TableColumn, type View } from "./table.ts";

export interface Listed {
  table: Table;
  rows: Rows;
}

interface Schema {
  tables: Table[];
  views: View[];
  encoding: Encoding;
}

/** Names of columns, keys and constraints ignore case. Those of tables do not. */
const NAME: Type = { ...TEXT, collation: DEFAULT_COLLATION };
const EXACT: Type = { ...TEXT, collation: collationNamed("bin") };

type Field<Subject> = [name: string, get: (subject: Subject) => Cell | undefined, type?: Type];

function listed<Subject>(subjects: Subject[], fields: Field<Subject>[]): Listed {
  const table = new Table(-1, {
    name: "",
    columns: fields.map(([name, , type = EXACT]) => ({
      name,
      type,
      nullable: true,
      size: 0,
      declared: { name: "", args: [] },
    })),
    indexes: [{ name: "PRIMARY", columns: [fields.length], unique: true }],
    hiddenKey: true,
    references: [],
    checks: [],
    encoding: DEFAULT_ENCODING,
    comment: "",
  });
  return { table, rows: new Rows(subjects.map((it, at) => [at, [...fields.map(([, get]) => get(it) ?? null), at]])) };
}

interface ColumnOf {
  table: Table;
  column: TableColumn;
  at: number;
}

const indexesOf = ({ indexes, hiddenKey }: Table): Index[] => indexes.slice(Number(hiddenKey));

function columnKey({ table, at }: ColumnOf): string {
  const indexes = indexesOf(table);
  if (!table.hiddenKey && indexes[0].columns.includes(at)) return "PRI";
  const led = indexes.filter(({ columns }) => columns[0] === at);
  return led.some(({ unique, columns }) => unique && columns.length === 1) ? "UNI" : led.length > 0 ? "MUL" : "";
}

const columnsOf = (table: Table): ColumnOf[] => table.columns.map((column, at) => ({ table, column, at }));
const yesOrNo = ({ column }: ColumnOf): string => (column.nullable ? "YES" : "NO");
const PRIVILEGES = "select,insert,update,references";

interface IndexPart {
  table: Table;
  index: Index;
  column: TableColumn;
  at: number;
}

const partsOf = (table: Table): IndexPart[] =>
  indexesOf(table).flatMap((index) =>
    index.columns.map((place, at) => ({ table, index, column: table.columns[place], at })),
  );

/** By their names in information_schema and in SHOW INDEX. */
const INDEX_FIELDS: [shown: string, ...Field<IndexPart>][] = [
  ["Table", "TABLE_NAME", ({ table }) => table.name],
  ["Non_unique", "NON_UNIQUE", ({ index }) => Number(!index.unique), INT],
  ["Key_name", "INDEX_NAME", ({ index }) => index.name, NAME],
  ["Seq_in_index", "SEQ_IN_INDEX", ({ at }) => at + 1, INT],
  ["Column_name", "COLUMN_NAME", ({ column }) => column.name, NAME],
  ["Collation", "COLLATION", ({ index }) => (index.fulltext ? null : "A")],
  ["Sub_part", "SUB_PART", () => null, INT],
  ["Packed", "PACKED", () => null],
  ["Null", "NULLABLE", ({ column }) => (column.nullable ? "YES" : "")],
  ["Index_type", "INDEX_TYPE", ({ index }) => (index.fulltext ? "FULLTEXT" : "BTREE")],
  ["Comment", "COMMENT", () => ""],
  ["Index_comment", "INDEX_COMMENT", () => ""],
];

interface Constraint {
  table: Table;
  name: string;
  kind: string;
  columns: string[];
  reference?: Reference;
}

const constraintsOf = (table: Table): Constraint[] => [
  ...indexesOf(table)
    .filter(({ unique }) => unique)
    .map(({ name, columns }) => ({
      table,
      name,
      kind: name === "PRIMARY" ? "PRIMARY KEY" : "UNIQUE",
      columns: columns.map((at) => table.columns[at].name),
    })),
  ...table.definition.references.map((reference) => ({ table, ...reference, kind: "FOREIGN KEY", reference })),
  ...table.definition.checks.map(({ name }) => ({ table, name, kind: "CHECK", columns: [] })),
];

type Relation = Pick<Table, "name"> & Partial<Pick<Table, "definition">>;

const byName = (a: Relation, b: Relation): number => (a.name < b.name ? -1 : 1);
const relationsOf = ({ tables, views }: Schema): Relation[] => [...tables, ...views].toSorted(byName);
const relationType = ({ definition }: Relation): string => (definition ? "BASE TABLE" : "VIEW");

function informationSchema(schema: Schema, database: string, name: string): Listed {
  const { views, encoding } = schema;
  const tables = schema.tables.toSorted(byName);
  const place = (prefix: string): Field<unknown>[] => [
    [`${prefix}_CATALOG`, () => "def"],
    [`${prefix}_SCHEMA`, () => database],
  ];
  const tableName: Field<{ table: Table }> = ["TABLE_NAME", ({ table }) => table.name];
  const constraint: Field<Constraint>[] = [...place("CONSTRAINT"), ["CONSTRAINT_NAME", (it) => it.name, NAME]];
  switch (name) {
    case "schemata":
      return listed(
        [encoding],
        [
          ["CATALOG_NAME", () => "def"],
          ["SCHEMA_NAME", () => database],
          ["DEFAULT_CHARACTER_SET_NAME", ({ charset }) => charset],
          ["DEFAULT_COLLATION_NAME", ({ collation }) => collation],
        ],
      );
    case "tables":
      return listed(relationsOf(schema), [
        ...place("TABLE"),
        ["TABLE_NAME", (it) => it.name],
        ["TABLE_TYPE", relationType, NAME],
        ["ENGINE", ({ definition }) => definition && "InnoDB", NAME],
        ["TABLE_COLLATION", ({ definition }) => definition?.encoding.collation],
        ["TABLE_COMMENT", ({ definition }) => definition?.comment ?? "VIEW"],
      ]);
    case "views":
      return listed(views, [...place("TABLE"), ["TABLE_NAME", (it) => it.name], ["CHECK_OPTION", () => "NONE"]]);
    case "columns":
      return listed(tables.flatMap(columnsOf), [
        ...place("TABLE"),
        tableName,
        ["COLUMN_NAME", ({ column }) => column.name, NAME],
        ["ORDINAL_POSITION", ({ at }) => at + 1, INT],
        ["COLUMN_DEFAULT", ({ column }) => defaultText(column)],
        ["IS_NULLABLE", yesOrNo, NAME],
        ["DATA_TYPE", ({ column }) => dataType(column)],
        ["CHARACTER_MAXIMUM_LENGTH", ({ column }) => maximumLength(column), INT],
        ["NUMERIC_PRECISION", ({ column }) => precision(column)[0], INT],
        ["NUMERIC_SCALE", ({ column }) => precision(column)[1], INT],
        ["DATETIME_PRECISION", ({ column: { type } }) => (type.wire.includes("TIME") ? type.scale : null), INT],
        ["CHARACTER_SET_NAME", ({ column }) => column.encoding?.charset],
        ["COLLATION_NAME", ({ column }) => column.encoding?.collation],
        ["COLUMN_TYPE", ({ column }) => fullType(column)],
        ["COLUMN_KEY", columnKey],
        ["EXTRA", ({ column }) => extra(column), NAME],
        ["PRIVILEGES", () => PRIVILEGES],
        ["COLUMN_COMMENT", ({ column }) => column.comment ?? ""],
        ["GENERATION_EXPRESSION", ({ column }) => column.generated?.text ?? ""],
      ]);
    case "statistics":
      return listed(tables.flatMap(partsOf), [
        ...place("TABLE"),
        ["INDEX_SCHEMA", () => database],
        ...INDEX_FIELDS.map(([, ...field]) => field),
      ]);
    case "table_constraints":
      return listed(tables.flatMap(constraintsOf), [
        ...constraint,
        ["TABLE_SCHEMA", () => database],
        tableName,
        ["CONSTRAINT_TYPE", ({ kind }) => kind, NAME],
      ]);
    case "key_column_usage":
      return listed(
        tables.flatMap(constraintsOf).flatMap((it) => it.columns.map((column, at) => ({ ...it, column, at }))),
        [
          ...constraint,
          ...place("TABLE"),
          tableName,
          ["COLUMN_NAME", ({ column }) => column, NAME],
          ["ORDINAL_POSITION", ({ at }) => at + 1, INT],
          ["POSITION_IN_UNIQUE_CONSTRAINT", ({ reference, at }) => reference && at + 1, INT],
          ["REFERENCED_TABLE_SCHEMA", ({ reference }) => reference && database],
          ["REFERENCED_TABLE_NAME", ({ reference }) => reference?.parent],
          ["REFERENCED_COLUMN_NAME", ({ reference, at }) => reference?.targets[at], NAME],
        ],
      );
    case "referential_constraints":
      return listed(
        tables.flatMap(constraintsOf).filter(({ reference }) => reference),
        [
          ...constraint,
          ["UPDATE_RULE", ({ reference }) => (reference?.onUpdate ?? "no action").toUpperCase()],
          ["DELETE_RULE", ({ reference }) => (reference?.onDelete ?? "no action").toUpperCase()],
          tableName,
          ["REFERENCED_TABLE_NAME", ({ reference }) => reference?.parent],
        ],
      );
    default:
      return refuse(`The table information_schema.${name}`);
  }
}

function shown(schema: Schema, database: string, { name, subject = "", full }: Listing): Listed {
  const table = (): Table =>
    schema.tables.find((it) => it.name === subject) ??
    (schema.views.some((it) => it.name === subject) ? refuse("Describing a view") : undefined) ??
    fail("ER_NO_SUCH_TABLE", `${database}.${subject}`);
  const ifFull = <Subject>(...fields: Field<Subject>[]): Field<Subject>[] => (full ? fields : []);
  if (name === "databases") return listed([database], [["Database", String]]);
  if (name === "variables")
    return listed(
      [Object.hasOwn(FIXED_VARIABLES, subject) ? subject : refuse(`SHOW VARIABLES LIKE '${subject}'`)],
      [
        ["Variable_name", String],
        ["Value", (key) => String(FIXED_VARIABLES[key])],
      ],
    );
  if (name === "tables")
    return listed(relationsOf(schema), [
      [`Tables_in_${database}`, (it) => it.name],
      ...ifFull(["Table_type", relationType]),
    ]);
  if (name === "index")
    return listed(
      partsOf(table()),
      INDEX_FIELDS.map(([label, , get, type]) => [label, get, type]),
    );
  return listed(columnsOf(table()), [
    ["Field", ({ column }) => column.name, NAME],
    ["Type", ({ column }) => fullType(column)],
    ...ifFull<ColumnOf>(["Collation", ({ column }) => column.encoding?.collation]),
    ["Null", yesOrNo],
    ["Key", columnKey],
    ["Default", ({ column }) => defaultText(column)],
    ["Extra", ({ column }) => extra(column)],
    ...ifFull<ColumnOf>(["Privileges", () => PRIVILEGES], ["Comment", ({ column }) => column.comment ?? ""]),
  ]);
}

const known = new WeakMap<Schema, Map<string, Listed>>();

export function describe(schema: Schema, database: string, listing: Listing): Listed {
  return cached(
    cached(known, schema, () => new Map<string, Listed>()),
    JSON.stringify([database, listing]),
    () => (listing.shown ? shown(schema, database, listing) : informationSchema(schema, database, listing.name)),
  );
}
