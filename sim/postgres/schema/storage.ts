/** Puts a catalog, rows and sequences into PGlite, doing only what differs from what it holds already. */
import assert from "node:assert/strict";
import { refuse } from "../../errors.ts";
import { EPOCH_MS } from "../../store.ts";
import { literal } from "../exchange.ts";
import type { Backend } from "../pglite/backend.ts";
import type { Tid } from "../pglite/observer.ts";
import type { Row, Sequences } from "../state.ts";
import { type Catalog, readCatalog, type Table } from "./catalog.ts";

const FIRST_OID = 16_384;
/** Each DDL step that leads to a catalog numbers its objects from the next multiple of this. */
const OIDS_PER_STEP = 2048;
/** OIDs from here on go to what no application sees: large values, and the files that TRUNCATE makes. */
const SPARE_OIDS = 2 ** 30;
/** Dead rows that a table may gather before it is vacuumed. */
const MAX_DEAD = 200;

/** Drops all that a schema can have made, and `public` with it. */
export const WIPE = `DO $$ DECLARE it text; BEGIN
  SET LOCAL client_min_messages = error;
  FOR it IN SELECT format('DROP EVENT TRIGGER %I', evtname) FROM pg_event_trigger
    UNION ALL SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication
    UNION ALL SELECT format('DROP EXTENSION IF EXISTS %I CASCADE', extname) FROM pg_extension WHERE extname <> 'plpgsql'
    UNION ALL SELECT format('DROP SCHEMA IF EXISTS %I CASCADE', nspname) FROM pg_namespace
      WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
    UNION ALL SELECT format('DROP OWNED BY %I; DROP ROLE %1$I', rolname) FROM pg_roles WHERE oid >= ${FIRST_OID}
  LOOP EXECUTE it; END LOOP;
  DELETE FROM pg_default_acl;
END $$`;

interface Held {
  /** Unknown after DDL. */
  rows?: readonly Row[];
  tids: Tid[];
  /** The index of each in `rows`. */
  places: Map<Tid, number>;
  dead: number;
}

export const sameRows = (a: readonly Row[], b: readonly Row[]): boolean =>
  a === b || (a.length === b.length && a.every((row, at) => row === b[at]));

/** SQL that leaves a table with these rows. No trigger fires in this role, so foreign keys do nothing. */
export const refill = ({ path, columns }: Table, rows: readonly Row[]): string =>
  `SET LOCAL session_replication_role = replica; DELETE FROM ONLY ${path};
  INSERT INTO ${path} ${columns && `(${columns})`} OVERRIDING SYSTEM VALUE
  SELECT ${columns} FROM unnest(ARRAY[${rows.map(literal).join()}]::${path}[])`;

const lineage = (catalog?: Catalog): Catalog[] => (catalog ? [...lineage(catalog.parent), catalog] : []);

export class Storage {
  private catalog?: Catalog;
  private used = false;
  private held = new Map<number, Held>();
  private sequences: Sequences = {};

  constructor(private readonly backend: Backend) {}

  /** With no catalog, empties the database. */
  install(catalog?: Catalog): void {
    if (catalog && catalog === this.catalog) return;
    const steps = lineage(catalog);
    const done = this.catalog ? steps.indexOf(this.catalog) + 1 : 0;
    if (done === 0) {
      this.catalog = undefined;
      if (this.used) this.wipe();
      this.used = true;
    }
    for (const step of steps.slice(done)) {
      step.make();
      this.adopt(step);
    }
  }

  /** DDL is about to run on the catalog that is installed. What PGlite holds is unknown until `adopt` names it. */
  beginChange(makesCatalog: boolean): void {
    if (makesCatalog) this.backend.setNextOid(FIRST_OID + OIDS_PER_STEP * (lineage(this.catalog).length + 1));
    this.catalog = undefined;
  }

  /** The OID of an object that was dropped, or whose creation failed, is taken until its dead row and file are gone. */
  freeOids(): void {
    this.backend.run("VACUUM (INDEX_CLEANUP on)");
    this.backend.run("CHECKPOINT");
  }

  adopt(catalog: Catalog, found = readCatalog(this.backend)): void {
    this.catalog = catalog;
    this.backend.setNextOid(SPARE_OIDS);
    this.held = new Map();
    for (const oid of catalog.tables.keys()) {
      this.held.set(oid, { rows: oid in found.rows ? undefined : [], tids: [], places: new Map(), dead: 0 });
    }
    this.readSequences(catalog);
  }

  load(catalog: Catalog, rowsOf: (table: number) => readonly Row[]): void {
    this.install(catalog);
    for (const table of catalog.tables.values()) {
      const [held, rows] = [this.heldOf(table.oid), rowsOf(table.oid)];
      if (held.rows && sameRows(held.rows, rows) && held.dead <= MAX_DEAD) held.rows = rows;
      else this.replace(table, held, rows);
    }
  }

  /** Which of the loaded rows is in this place. */
  placeOf(table: number, tid: Tid): number | undefined {
    return this.heldOf(table).places.get(tid);
  }

  tidOf(table: number, place: number): Tid {
    return this.heldOf(table).tids[place];
  }

  /** A statement has written a row, which its rollback will leave dead. */
  wrote(table: number): void {
    this.heldOf(table).dead++;
  }

  setSequences(sequences: Sequences): void {
    for (const [oid, wanted] of Object.entries(sequences)) {
      const held = this.sequences[Number(oid)];
      if (!held || (held[0] === wanted[0] && held[1] === wanted[1])) continue;
      this.backend.run(`SELECT setval(${oid}::regclass, ${literal(wanted[0])}, ${wanted[1]})`);
      this.sequences = { ...this.sequences, [oid]: wanted };
    }
  }

  /** The same from inside a statement, which may have advanced any of them. `readSequences` must follow. */
  overwriteSequences(sequences: Sequences): void {
    for (const [oid, [value, called]] of Object.entries(sequences)) {
      if (oid in this.sequences) this.backend.setSequence(Number(oid), BigInt(value), called);
    }
  }

  readSequences({ sequences }: Catalog, before?: Sequences): Sequences {
    const oids = sequences.map(({ oid }) => oid).join();
    const query = `SELECT s, last_value, is_called FROM unnest('{${oids}}'::oid[]) s, pg_get_sequence_data(s)`;
    const rows = oids ? this.backend.rows(query) : [];
    this.sequences = Object.fromEntries(rows.map(([oid, value, called]) => [oid, [value, called === "t"]]));
    for (const { oid, name, cached } of sequences) {
      if (cached && before && String(before[oid]) !== String(this.sequences[oid])) {
        refuse(`The sequence ${name}, whose CACHE is above 1,`);
      }
    }
    return this.sequences;
  }

  /** `public` is made again with the OID, owner and rights that it first had. */
  private wipe(): void {
    const { backend } = this;
    backend.run("DISCARD TEMP");
    backend.run(WIPE);
    this.freeOids();
    backend.run(`INSERT INTO pg_namespace VALUES (2200, 'public', 'pg_database_owner'::regrole,
      '{pg_database_owner=UC/pg_database_owner,=U/pg_database_owner}')`);
  }

  private heldOf(table: number): Held {
    const held = this.held.get(table);
    assert.ok(held, "the table is in the installed catalog");
    return held;
  }

  private replace(table: Table, held: Held, rows: readonly Row[]): void {
    const { backend } = this;
    held.dead += held.rows?.length ?? 0;
    held.rows = undefined;
    if (held.dead > MAX_DEAD) {
      backend.run(refill(table, []));
      backend.run(`VACUUM (INDEX_CLEANUP on) ${table.path}`);
      held.dead = 0;
    }
    const tids = this.insert(table.name, refill(table, rows));
    assert.ok(tids.length === rows.length && tids.every((tid, at) => at === 0 || tids[at - 1] < tid));
    Object.assign(held, { rows, tids, places: new Map(tids.map((tid, at) => [tid, at])) });
  }

  /**
   * Loading checks a table's constraints again, and one of them may compare a column with now(). So the rows are tried
   * with the clock far in the future, and then with it far in the past.
   */
  private insert(table: string, sql: string): Tid[] {
    const { backend } = this;
    let message = "";
    for (backend.nowMs of [2 * EPOCH_MS, 0]) {
      const tids: Tid[] = (backend.loaded = []);
      const { error } = backend.send(sql);
      backend.loaded = undefined;
      if (!error) return tids;
      message = error.M;
    }
    return refuse(`A row that could not be inserted into ${table} again`, message);
  }
}
