import { eq } from "drizzle-orm";
import { int, mysqlTable, varchar } from "drizzle-orm/mysql-core";
import { drizzle } from "drizzle-orm/mysql2";

const items = mysqlTable("items", { id: int().primaryKey(), value: varchar({ length: 64 }) });

export default {
  create({ primary }) {
    const db = drizzle(primary);
    return {
      read: async (id) => (await db.transaction((tx) => tx.select().from(items).where(eq(items.id, id))))[0].value,
      write: (id, value) => db.update(items).set({ value }).where(eq(items.id, id)),
    };
  },
};
