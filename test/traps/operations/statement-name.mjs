// Two statements share a name, which pg rejects once one connection has prepared both.
export default {
  database: "postgres",
  create({ primary }) {
    const run = (text, values) => primary.query({ name: "items", text, values });
    return {
      read: async (id) => (await run("SELECT value FROM items WHERE id = $1", [id])).rows[0]?.value ?? null,
      write: (id, value) => run("UPDATE items SET value = $1 WHERE id = $2", [value, id]),
    };
  },
};
