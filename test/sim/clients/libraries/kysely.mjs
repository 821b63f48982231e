import { Kysely, MysqlDialect } from "kysely";

export default {
  create({ primary }) {
    const db = new Kysely({ dialect: new MysqlDialect({ pool: primary.pool }) });
    const find = (trx, id) => trx.selectFrom("items").select("value").where("id", "=", id).executeTakeFirst();
    return {
      read: async (id) => (await db.transaction().execute((trx) => find(trx, id))).value,
      write: (id, value) => db.updateTable("items").set({ value }).where("id", "=", id).execute(),
    };
  },
};
