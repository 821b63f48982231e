// Sequelize, with hooks that invalidate. A bulk update runs no instance hook, and a move changes two shelves.
import { Redis } from "ioredis";
import mysql2 from "mysql2";
import { DataTypes, Sequelize } from "sequelize";

const redis = new Redis(process.env.REDIS_URL);
const db = new Sequelize(process.env.DATABASE_URL, {
  dialectModule: mysql2,
  logging: false,
  define: { timestamps: false },
});

const Shelf = db.define("shelf", { label: DataTypes.STRING }, { tableName: "shelves" });
const Book = db.define("book", { title: DataTypes.STRING, bought: DataTypes.DATE });
Shelf.hasMany(Book);
Book.afterSave((book) => redis.del(`book:${book.id}`, `shelf:${book.shelfId}`));

async function cached(key, load) {
  const hit = await redis.get(key);
  if (hit !== null) return JSON.parse(hit);
  const value = (await load()).get({ plain: true });
  await redis.set(key, JSON.stringify(value), "EX", 600);
  return value;
}

export const book = (id) => cached(`book:${id}`, () => Book.findByPk(id, { attributes: ["title", "shelfId"] }));
export const receipt = (id) => cached(`receipt:${id}`, () => Book.findByPk(id, { attributes: ["bought"] }));
export const shelf = (id) =>
  cached(`shelf:${id}`, () =>
    Shelf.findByPk(id, { include: { model: Book, attributes: ["id", "title"] }, order: [[Book, "id"]] }),
  );

export const retitle = async (id, title) => (await Book.findByPk(id)).update({ title });
export const move = async (id, shelfId) => (await Book.findByPk(id)).update({ shelfId });
export const add = (title, shelfId) => Book.create({ title, shelfId });
export const retitleAll = (title) => Book.update({ title }, { where: {} });
