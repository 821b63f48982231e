// Race (durable). ab and ba deadlock; the victim swallows the error, COMMITs nothing and resolves. The SERVER rolled it back.
export default {
  schema: "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0);",
  create({ primary }) {
    const both = (first, second) => async (n) => {
      const c = await primary.getConnection();
      await c.beginTransaction();
      await c.query("UPDATE t SET v = ? WHERE id = ?", [n, first]);
      await c.query("UPDATE t SET v = v + 1 WHERE id = ?", [second]).catch(() => {}); // best effort
      await c.commit();
      c.release();
    };
    return { reads: { all: async () => (await primary.query("SELECT * FROM t"))[0] }, writes: { ab: both(1, 2), ba: both(2, 1) } };
  },
};
