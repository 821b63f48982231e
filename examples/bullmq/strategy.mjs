export default {
  params: { corrected: false, oneJobPerUser: false },
  schema: "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(100)); INSERT INTO users VALUES (1, 'v0')",
  truth: "SELECT name FROM users WHERE id = ?",
  dataKeys: ["bull:*"],
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/app" },
  async create({ params }) {
    const { nameOf, leasedNameOf, rename } = await import("./users.mjs");
    return { read: params.corrected ? leasedNameOf : nameOf, write: (id, name) => rename(id, name, params) };
  },
  async worker() {
    const { startWorker } = await import("./users.mjs");
    startWorker();
  },
};
