export default {
  schema: new URL("schema.sql", import.meta.url),
  env: { REDIS_URL: "redis://cache", DATABASE_URL: "mysql://app@primary/settings" },
  async create() {
    const settings = await import("./settings.js");
    return {
      reads: { flag: () => settings.flag("search"), flags: settings.flags, plan: () => settings.plan("team") },
      writes: {
        roll: (n) => settings.roll("search", n),
        addFlag: (n) => settings.addFlag(`flag-${n}`),
        resize: (n) => settings.resize("team", 10 + n),
      },
    };
  },
};
