// Race. In one process, `b` joins the load of `a`, since the flight has no key, and returns a's row.
export default {
  schema: "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 20); CREATE TABLE u (id INT PRIMARY KEY, v INT); INSERT INTO u VALUES (1, 0);",
  create({ primary }) {
    let flight;
    const get = (id) => (flight ??= primary.query("SELECT v FROM t WHERE id = ?", [id]).then(([rows]) => rows).finally(() => (flight = undefined)));
    return { reads: { a: () => get(1), b: () => get(2) }, writes: { touch: (n) => primary.query("UPDATE u SET v = ?", [n]) } };
  },
};
