// Race with no write. The first read gives 120, the second 144, since it adds tax to the cached object itself.
export default {
  schema: "CREATE TABLE products (id INT PRIMARY KEY, price INT); INSERT INTO products VALUES (1, 100);",
  create({ primary }) {
    const cache = new Map();
    return {
      reads: {
        async product() {
          if (!cache.has(1)) cache.set(1, (await primary.query("SELECT id, price FROM products WHERE id = 1"))[0][0]);
          const product = cache.get(1);
          product.price = Math.round(product.price * 1.2);
          return product;
        },
      },
      // Nothing is invalidated either.
      writes: { reprice: (n) => primary.query("UPDATE products SET price = ? WHERE id = 1", [200 + n]) },
    };
  },
};
