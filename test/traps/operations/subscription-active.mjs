// Race. read (active: false, cached for ever); renew, which invalidates nothing; read gives false, uncached gives true.
export default {
  schema: "CREATE TABLE accounts (id INT PRIMARY KEY, paid_until BIGINT); INSERT INTO accounts VALUES (1, 0);",
  create: ({ redis, primary }) => ({
    reads: {
      async account() {
        const hit = await redis.get("account:1");
        if (hit) return JSON.parse(hit);
        const [[row]] = await primary.query("SELECT id, paid_until FROM accounts WHERE id = 1");
        const account = { id: row.id, active: Number(row.paid_until) > Date.now() };
        await redis.set("account:1", JSON.stringify(account));
        return account;
      },
    },
    writes: { renew: () => primary.query("UPDATE accounts SET paid_until = ? WHERE id = 1", [Date.now() + 30 * 86_400_000]) },
  }),
};
