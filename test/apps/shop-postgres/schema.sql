CREATE TYPE status AS ENUM ('open', 'cancelled');
CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(64) NOT NULL, email VARCHAR(64) NOT NULL UNIQUE);
CREATE TABLE products (id INT PRIMARY KEY, title VARCHAR(64) NOT NULL, price DECIMAL(8,2) NOT NULL);
CREATE TABLE orders (
  id SERIAL PRIMARY KEY,
  user_id INT NOT NULL REFERENCES users (id),
  product_id INT NOT NULL,
  status status NOT NULL DEFAULT 'open'
);
CREATE INDEX ON orders (user_id);
CREATE TABLE themes (tenant VARCHAR(16) PRIMARY KEY, colour VARCHAR(16) NOT NULL);
CREATE TABLE sales (id INT PRIMARY KEY, ends_at TIMESTAMPTZ NOT NULL);

INSERT INTO users VALUES (1, 'One', 'one@example.test'), (2, 'Two', 'two@example.test');
INSERT INTO products VALUES (1, 'Kettle', 30.00), (2, 'Toaster', 25.50);
INSERT INTO orders (user_id, product_id) VALUES (1, 1), (2, 2);
INSERT INTO themes VALUES ('north', 'blue'), ('south', 'red');
INSERT INTO sales VALUES (1, '2031-06-01 12:00:00+00');
