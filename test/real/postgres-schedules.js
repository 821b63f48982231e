/** Random statements for two or three connections that fight over a few rows. */

export const SCHEMA = `
  CREATE TABLE accounts (id int PRIMARY KEY, code text UNIQUE, n int NOT NULL CHECK (n < 40));
  CREATE TABLE entries (id serial PRIMARY KEY, account int REFERENCES accounts ON DELETE CASCADE ON UPDATE CASCADE, n int);
  CREATE TABLE pins (account int REFERENCES accounts, note text);
  CREATE TABLE totals (id int PRIMARY KEY, n bigint);
  CREATE FUNCTION total() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    UPDATE totals SET n = n + 1;
    UPDATE totals SET n = n + (SELECT count(*) FROM pins);
    PERFORM pg_notify('pins', NEW.note);
    RETURN NEW;
  END $$;
  CREATE TRIGGER total AFTER INSERT ON pins FOR EACH ROW WHEN (NEW.note = 'counted') EXECUTE FUNCTION total();
  CREATE FUNCTION claim(wanted int) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    UPDATE totals SET n = n + 10;
    INSERT INTO accounts VALUES (wanted, NULL, 0);
    RETURN 'claimed';
  EXCEPTION WHEN unique_violation THEN RETURN 'taken';
  END $$;`;

export const ROWS = `
  INSERT INTO accounts VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3);
  INSERT INTO entries (account, n) VALUES (1, 1), (2, 2);
  INSERT INTO pins VALUES (2, 'first');
  INSERT INTO totals VALUES (1, 0);`;

export const TABLES = ["accounts", "entries", "pins", "totals"];

/** Statements that lock several rows in no stated order. They are compared only while both sides scan in one order. */
export const UNORDERED = "/* unordered */";

export function statementsFrom(random) {
  const pick = (...items) => items[Math.floor(random() * items.length)];
  const id = () => pick(1, 1, 1, 1, 2, 2, 2, 3, 4);
  const newId = () => pick(1, 2, 4, 4, 4, 5);
  const code = () => pick("'a'", "'b'", "'x'", "'x'", "'y'", "NULL");
  const strength = () => pick("UPDATE", "UPDATE", "NO KEY UPDATE", "SHARE", "KEY SHARE");
  const locking = () => `FOR ${strength()} ${pick("", "", "", "NOWAIT", "SKIP LOCKED")}`;
  const key = () => pick(1, 1, 2);
  const groups = {
    reads: [
      () => `SELECT * FROM ${pick(...TABLES)} ORDER BY 1, 2`,
      () => "SELECT a.id, sum(e.n) FROM accounts a LEFT JOIN entries e ON e.account = a.id GROUP BY 1 ORDER BY 1",
    ],
    updates: [
      () => `UPDATE accounts SET n = n + ${pick(1, 2, 20)} WHERE id = ${id()} RETURNING *`,
      () => `UPDATE accounts SET n = n + 1 WHERE id = ${id()} AND n < ${pick(2, 3, 4)} RETURNING n`,
      () => `UPDATE accounts SET n = (SELECT max(n) + 1 FROM accounts) WHERE id = ${id()} RETURNING n`,
      () => `UPDATE accounts a SET n = a.n + b.n FROM accounts b WHERE a.id = ${id()} AND b.id = ${id()} RETURNING a.n`,
      () => `UPDATE accounts SET n = n * 2 WHERE n <= ${pick(2, 3, 9)} ${UNORDERED}`,
      () => `DELETE FROM accounts WHERE id = ${id()} AND n < ${pick(2, 4, 99)} RETURNING *`,
    ],
    locks: [
      () => `SELECT * FROM accounts WHERE id = ${id()} ${locking()}`,
      () =>
        `SELECT * FROM accounts WHERE n < ${pick(3, 9)} ORDER BY id ${pick("", "DESC")} ${pick("", "LIMIT 1")} ${locking()}`,
      () =>
        `WITH next AS (SELECT id FROM accounts WHERE n < 9 ORDER BY id LIMIT 1 ${locking()})
         UPDATE accounts SET n = n + 9 FROM next WHERE accounts.id = next.id RETURNING accounts.*`,
    ],
    keys: [
      () => `INSERT INTO accounts VALUES (${newId()}, ${code()}, 5)`,
      () =>
        `INSERT INTO accounts VALUES (${newId()}, ${code()}, 6), (${newId()}, ${code()}, 7) ON CONFLICT DO NOTHING RETURNING id`,
      () =>
        `INSERT INTO accounts VALUES (${newId()}, ${code()}, 8)
         ON CONFLICT (id) DO UPDATE SET n = accounts.n + 1 RETURNING *`,
      () => `UPDATE accounts SET code = ${code()} WHERE id = ${id()}`,
      () => `UPDATE accounts SET id = ${newId()} WHERE id = ${id()}`,
      () => `SELECT claim(${newId()})`,
    ],
    references: [
      () => `INSERT INTO entries (account, n) VALUES (${id()}, 5) RETURNING id`,
      () => `INSERT INTO pins VALUES (${id()}, ${pick("'counted'", "'plain'")})`,
      () => `UPDATE entries SET ${pick("n = n + 1", `account = ${id()}`)} WHERE id = ${pick(1, 2, 3)} RETURNING *`,
      () => "DELETE FROM pins WHERE note = 'first'",
      () => `DELETE FROM accounts WHERE id = ${id()}`,
    ],
    advisory: [
      () => `SELECT pg_${pick("", "try_")}advisory_xact_lock(${key()})`,
      () => `SELECT pg_${pick("", "try_")}advisory_xact_lock_shared(3), pg_try_advisory_xact_lock(3)`,
      () => `SELECT pg_${pick("advisory_lock", "try_advisory_lock", "advisory_unlock")}(${key()})`,
    ],
    notifications: [() => pick("LISTEN pins", "LISTEN pins", "UNLISTEN *", "NOTIFY pins, 'one'", "NOTIFY pins")],
    savepoints: [() => pick("SAVEPOINT s", "SAVEPOINT s", "ROLLBACK TO s", "ROLLBACK TO s", "RELEASE s")],
  };
  // Each schedule keeps to a few kinds of statement, so that they meet.
  const makers = [
    groups.reads.slice(0, 1),
    ...Object.values(groups).filter(() => random() < 0.45),
    groups.updates.slice(0, 1),
    pick(groups.updates, groups.keys, groups.locks),
  ].flat();
  const begin = () => `BEGIN ${pick("", "", "ISOLATION LEVEL REPEATABLE READ")}`;
  return (status) => {
    if (status === "I" && random() < 0.8) return begin();
    if (status === "E" && random() < 0.8) return pick("ROLLBACK", "COMMIT", "ROLLBACK TO s");
    if (status === "T" && random() < 0.14) return pick("COMMIT", "COMMIT", "COMMIT", "ROLLBACK");
    return pick(...makers)();
  };
}
