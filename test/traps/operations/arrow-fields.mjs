// An in-process cache that no other process invalidates, in a class with arrow-function fields.
class Items {
  local = new Map();
  constructor(db) { this.db = db; }
  read = async (id) => {
    if (this.local.has(id)) return this.local.get(id);
    const [rows] = await this.db.query("SELECT value FROM items WHERE id = ?", [id]);
    this.local.set(id, rows[0]?.value ?? null);
    return rows[0]?.value ?? null;
  };
  write = async (id, value) => {
    await this.db.query("UPDATE items SET value = ? WHERE id = ?", [value, id]);
    this.local.delete(id);
  };
}
export default { create({ primary }) { const { read, write } = new Items(primary); return { read, write }; } };
