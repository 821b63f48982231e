// Shared by the strategies here: the default table, items(id, value, version).
export const load = async (db, id = 1) => (await db.query("SELECT value FROM items WHERE id = ?", [id]))[0][0]?.value ?? null;
export const save = (db, value, id = 1) => db.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
