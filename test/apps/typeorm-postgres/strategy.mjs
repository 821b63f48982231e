// The tables come from TypeORM's `synchronize`, and the first row from `setup`.
import { Redis } from "ioredis";
import { DataSource, EntitySchema } from "typeorm";

const Person = new EntitySchema({
  name: "person",
  columns: {
    id: { type: "uuid", primary: true, generated: "uuid" },
    email: { type: String, unique: true },
    name: { type: String },
  },
});
const open = (synchronize) =>
  new DataSource({ type: "postgres", host: "primary", entities: [Person], synchronize }).initialize();
const email = "ada@example.test";

export default {
  database: "postgres",
  schema: "",
  async setup() {
    await (await open(true)).manager.save(Person, { email, name: "Ada" });
  },
  async create() {
    const [{ manager }, redis] = [await open(false), new Redis("redis://cache")];
    async function person() {
      const hit = await redis.get(email);
      if (hit !== null) return JSON.parse(hit);
      const found = await manager.findOneBy(Person, { email });
      await redis.set(email, JSON.stringify(found));
      return found;
    }
    const rename = (n) => manager.transaction((inner) => inner.update(Person, { email }, { name: `Name ${n}` }));
    return { reads: { person }, writes: { forgetful: rename, careful: (n) => rename(n).then(() => redis.del(email)) } };
  },
};
