// Statements that no generator makes, each list run in order on its own copy of a small shop.

export const SHOP = `
  CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(12) NOT NULL UNIQUE, boss INT, spent DECIMAL(8,2),
    FOREIGN KEY (boss) REFERENCES users (id) ON DELETE SET NULL ON UPDATE CASCADE);
  CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, user_id INT NOT NULL, total DECIMAL(6,2), note VARCHAR(8),
    FOREIGN KEY (user_id) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE tags (user_id INT, tag VARCHAR(8), PRIMARY KEY (user_id, tag),
    FOREIGN KEY (user_id) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE TABLE votes (id INT PRIMARY KEY, user_id INT, tag VARCHAR(8),
    FOREIGN KEY (user_id, tag) REFERENCES tags (user_id, tag) ON DELETE SET NULL ON UPDATE CASCADE);
  CREATE TABLE badges (id INT PRIMARY KEY, name VARCHAR(4) REFERENCES users (name) ON UPDATE CASCADE);
  INSERT INTO users (name, boss) VALUES ('Ann', NULL), ('Bo', 1), ('Cy', 2), ('Di', 1);
  INSERT INTO orders (user_id, total, note) VALUES (1, 5, 'b'), (1, 7.5, 'A'), (3, 2, 'a'), (3, 2, NULL), (4, 1, 'B');
  INSERT INTO tags VALUES (1, 'x'), (3, 'x'), (3, 'y');
  INSERT INTO votes VALUES (1, 3, 'y'), (2, 1, 'x');
  INSERT INTO badges VALUES (1, 'Di')`;

const EVERYTHING = ["users", "orders", "tags", "votes", "badges"].map(
  (table) => `SELECT * FROM ${table} ORDER BY 1, 2`,
);

const lines = (text) => text.trim().split(/\s*;\n\s*/);

export const STATEMENTS = {
  GROUP_CONCAT: lines(`
    SELECT user_id, GROUP_CONCAT(note ORDER BY id) AS r FROM orders GROUP BY user_id ORDER BY 1;
    SELECT GROUP_CONCAT(DISTINCT user_id ORDER BY user_id DESC SEPARATOR ' | ') AS r FROM orders;
    SELECT GROUP_CONCAT(DISTINCT note) AS r, GROUP_CONCAT(DISTINCT total) AS t FROM orders;
    SELECT GROUP_CONCAT(id, ':', note ORDER BY total DESC, id SEPARATOR '') AS r FROM orders;
    SELECT GROUP_CONCAT(note) AS r FROM orders WHERE id > 9;
    SELECT u.name, GROUP_CONCAT(t.tag ORDER BY t.tag) AS r FROM users u LEFT JOIN tags t ON t.user_id = u.id GROUP BY u.id HAVING r IS NULL OR r = 'X,Y' ORDER BY 1;
    SELECT COUNT(DISTINCT user_id, total) AS a, COUNT(DISTINCT note, user_id) AS b FROM orders;
    SELECT DISTINCT user_id, SUM(total) AS s FROM orders GROUP BY user_id ORDER BY 1`),
  UNION: lines(`
    SELECT note FROM orders UNION SELECT name FROM users;
    SELECT id, note FROM orders UNION ALL SELECT id, name FROM users ORDER BY note DESC, 1 LIMIT 4 OFFSET 1;
    SELECT 1 AS n UNION SELECT 1 UNION ALL SELECT 1;
    SELECT 1 AS n UNION ALL SELECT 1 UNION SELECT 2;
    SELECT id AS n FROM users UNION SELECT total FROM orders ORDER BY n;
    SELECT id AS n FROM users UNION SELECT tag FROM tags ORDER BY n;
    SELECT NULL AS n, 'a' AS m UNION SELECT 2, NULL;
    (SELECT id FROM users ORDER BY id DESC LIMIT 1) UNION (SELECT id FROM orders ORDER BY id LIMIT 2) ORDER BY id;
    (SELECT id FROM users ORDER BY id DESC LIMIT 2);
    SELECT COUNT(*) FROM ((SELECT user_id FROM orders) UNION (SELECT user_id FROM tags)) q;
    SELECT name FROM users WHERE id IN (SELECT user_id FROM tags UNION SELECT 2) ORDER BY 1;
    SELECT ((SELECT MAX(id) FROM users) + 1) AS n;
    SELECT id, id FROM users WHERE id = 1 UNION SELECT 5, 6;
    SELECT 1, 2 UNION SELECT 1;
    SELECT id FROM users UNION SELECT id FROM orders ORDER BY nope`),
  "common table expressions": lines(`
    WITH s (who, paid) AS (SELECT user_id, SUM(total) FROM orders GROUP BY user_id) SELECT name, paid FROM users JOIN s ON who = id ORDER BY 1;
    SELECT users.* FROM (WITH users AS (SELECT 7 AS id) SELECT id FROM users) q JOIN users ON users.id = q.id - 6;
    WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT SUM(i) AS s FROM n;
    WITH RECURSIVE t AS (SELECT id, name, 0 AS depth, CAST(name AS CHAR(40)) AS path FROM users WHERE boss IS NULL UNION ALL SELECT u.id, u.name, depth + 1, CONCAT(path, '/', u.name) FROM users u JOIN t ON u.boss = t.id) SELECT id, name, depth + 0 AS level, path FROM t ORDER BY path;
    WITH RECURSIVE up AS (SELECT id, boss FROM users WHERE id = 3 UNION SELECT u.id, u.boss FROM up JOIN users u ON u.id = up.boss) SELECT a.id, b.id FROM up a JOIN up b ON a.boss = b.id ORDER BY 1;
    WITH RECURSIVE c (i) AS (SELECT 0 UNION SELECT (i + 1) % 3 FROM c) SELECT i + 0 AS i FROM c;
    WITH RECURSIVE plain AS (SELECT 1 AS i) SELECT i + 0 AS i FROM plain`),
  joins: lines(`
    SELECT u.name, t.tag, v.id FROM users u LEFT OUTER JOIN (tags AS t INNER JOIN votes AS v ON v.user_id = t.user_id AND v.tag = t.tag) ON u.id = t.user_id ORDER BY 1, 2;
    SELECT * FROM orders JOIN tags USING (user_id) ORDER BY id, tag;
    SELECT user_id, tags.*, id FROM votes LEFT JOIN tags USING (tag, user_id) ORDER BY id;
    SELECT * FROM tags t RIGHT JOIN users u ON t.user_id = u.id AND u.id = 3 ORDER BY u.id, tag;
    SELECT u.id FROM orders o RIGHT JOIN users u ON o.user_id = u.id WHERE o.id IS NULL;
    SELECT * FROM orders JOIN tags USING (nope)`),
  windows: lines(`
    SELECT id, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY total DESC, id) AS n, COUNT(*) OVER () AS c FROM orders ORDER BY id LIMIT 3;
    SELECT id, RANK() OVER (ORDER BY note) AS r, DENSE_RANK() OVER (ORDER BY total) AS d FROM orders ORDER BY id;
    SELECT id, SUM(total) OVER (ORDER BY total) AS s, AVG(total) OVER (PARTITION BY user_id) AS a, MAX(note) OVER (PARTITION BY user_id) AS m, MIN(id) OVER () AS l FROM orders ORDER BY id;
    SELECT user_id, RANK() OVER (ORDER BY SUM(total) DESC) AS r FROM orders GROUP BY user_id ORDER BY 1`),
  "subqueries in writes": lines(`
    UPDATE users SET spent = (SELECT SUM(total) FROM orders WHERE user_id = users.id);
    UPDATE users u SET spent = COALESCE((SELECT total FROM orders o WHERE o.id = u.id + 3), spent + 1) WHERE EXISTS (SELECT 1 FROM tags WHERE user_id = u.id);
    UPDATE orders SET total = (SELECT MAX(total) FROM orders) + 1 WHERE user_id IN (SELECT id FROM users WHERE boss IS NOT NULL);
    UPDATE orders SET total = (SELECT SUM(o.total) FROM orders o WHERE o.user_id = orders.user_id);
    UPDATE orders SET note = (SELECT name FROM users);
    UPDATE orders SET note = (SELECT id, name FROM users WHERE id = 1);
    INSERT INTO orders (user_id, total) VALUES ((SELECT id FROM users WHERE name = 'bo'), (SELECT COUNT(*) FROM tags));
    INSERT INTO orders (user_id) VALUES ((SELECT id FROM users WHERE name = 'nobody'));
    INSERT INTO orders (user_id, note) SELECT id, name FROM users ORDER BY id;
    INSERT INTO orders (user_id) SELECT user_id FROM orders WHERE id < 3 ORDER BY id;
    INSERT INTO orders (user_id) SELECT 1 FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM tags);
    INSERT INTO orders (user_id) (SELECT 2);
    INSERT INTO orders (user_id) SELECT 1, 2;
    INSERT IGNORE INTO tags SELECT id, 'x' FROM users;
    INSERT INTO votes (id, tag) SELECT id, 'q' FROM users ORDER BY id ON DUPLICATE KEY UPDATE votes.tag = votes.tag;
    REPLACE INTO votes (id) WITH n AS (SELECT 4 AS i UNION SELECT 5) SELECT i FROM n;
    DELETE FROM orders WHERE id NOT IN (SELECT m FROM (SELECT MIN(id) AS m FROM orders GROUP BY user_id) q) AND id > 8;
    DELETE FROM orders WHERE user_id = (SELECT id FROM users WHERE name = 'Di')`),
  "writes through joins": lines(`
    UPDATE users u JOIN (SELECT user_id, SUM(total) AS s FROM orders GROUP BY user_id) q ON q.user_id = u.id SET u.spent = q.s;
    UPDATE orders o JOIN users u ON u.id = o.user_id SET note = name, total = DEFAULT WHERE u.boss IS NOT NULL;
    UPDATE users, tags SET spent = spent + 1 WHERE tags.user_id = users.id;
    UPDATE users u LEFT JOIN orders o ON o.user_id = u.id SET o.total = 9 WHERE u.id < 3;
    DELETE o FROM orders o JOIN tags t ON t.user_id = o.user_id WHERE t.tag = 'y';
    DELETE FROM t USING tags t LEFT JOIN votes v ON v.user_id = t.user_id AND v.tag = t.tag WHERE v.id IS NULL;
    DELETE x FROM orders o JOIN tags t ON 1`),
  "foreign key cascades": lines(`
    UPDATE users SET id = 30 WHERE id = 3;
    INSERT INTO users (name) VALUES ('Ed');
    UPDATE users SET id = 10 WHERE id = 1;
    UPDATE users SET id = 4 WHERE id = 30;
    UPDATE tags SET tag = 'Y' WHERE tag = 'y';
    UPDATE tags SET user_id = 2 WHERE user_id = 1;
    UPDATE tags SET user_id = 9 WHERE user_id = 2;
    UPDATE users SET name = 'Dot' WHERE id = 4;
    UPDATE users SET name = 'Dorothy' WHERE id = 4;
    UPDATE orders SET id = id + 1;
    UPDATE orders SET id = id + 1 ORDER BY id DESC;
    UPDATE orders SET id = id + 1 WHERE id IN (6, 7);
    DELETE FROM users WHERE id = 4;
    DELETE FROM users WHERE id = 2;
    SET foreign_key_checks = 0, autocommit = 1;
    DELETE FROM users WHERE id = 1;
    INSERT INTO tags VALUES (99, 'z');
    SELECT @@foreign_key_checks, @@session.autocommit;
    SET FOREIGN_KEY_CHECKS = 1;
    INSERT INTO tags VALUES (98, 'z')`),
  "UUID() and named locks": lines(`
    CREATE TABLE k (id CHAR(36) PRIMARY KEY DEFAULT (UUID()), n INT, other VARCHAR(36));
    INSERT INTO k (n) VALUES (1), (2);
    INSERT INTO k SELECT UUID(), id, UUID() FROM users;
    UPDATE k SET other = UUID() WHERE n = 1;
    SELECT COUNT(DISTINCT id) AS a, COUNT(DISTINCT other) AS b, SUM(id = other) AS c, MIN(SUBSTRING(id, 15, 1)) AS v, MIN(id LIKE '________-____-____-____-____________') AS f FROM k;
    SELECT UUID() = UUID() AS same, LENGTH(UNHEX(REPLACE(UUID(), '-', ''))) AS n;
    SELECT GET_LOCK('a', 1) AS a, GET_LOCK('a', 0) AS b;
    SELECT RELEASE_LOCK('a') AS a, RELEASE_LOCK('a') AS b, RELEASE_LOCK('a') AS c`),
  views: lines(`
    CREATE VIEW big AS SELECT u.name, COUNT(*) AS n, 'x' AS mark FROM users u JOIN orders o ON o.user_id = u.id WHERE total > 1.5 GROUP BY u.id;
    CREATE VIEW bigger (who) AS SELECT name FROM big WHERE n > 1;
    SELECT who, mark FROM bigger JOIN big ON name = who WHERE who <> 'Ann';
    SELECT who, mark FROM bigger JOIN big ON name = who WHERE who <> 'Cy';
    UPDATE users SET spent = 1 WHERE name IN (SELECT who FROM bigger);
    CREATE VIEW big AS SELECT 1;
    CREATE OR REPLACE VIEW bigger AS SELECT 'none' AS who;
    SELECT who FROM bigger;
    SHOW FULL TABLES WHERE Table_type = 'VIEW';
    DROP VIEW IF EXISTS big, bigger, nope;
    SELECT * FROM big`),
  "generated columns": lines(`
    ALTER TABLE orders ADD twice DECIMAL(7,2) AS (total * 2) STORED, ADD loud VARCHAR(9) GENERATED ALWAYS AS (UPPER(note)) VIRTUAL;
    INSERT INTO orders (user_id, total, note, twice) VALUES (1, 3, 'q', DEFAULT);
    INSERT INTO orders (user_id, twice) VALUES (1, 3);
    UPDATE orders SET total = total + 1, loud = DEFAULT WHERE twice < 5;
    UPDATE orders SET twice = DEFAULT`),
  "changes to tables with rows": lines(`
    ALTER TABLE orders ADD a INT NOT NULL, ADD b VARCHAR(3) NOT NULL AFTER id, ADD (c DECIMAL(3,1) DEFAULT 2, d ENUM('p','q') NOT NULL), ADD e DATETIME DEFAULT CURRENT_TIMESTAMP FIRST;
    ALTER TABLE orders MODIFY total INT, CHANGE note remark CHAR(2) COMMENT 'x', DROP COLUMN e, ALGORITHM = COPY;
    ALTER TABLE orders ALTER COLUMN a SET DEFAULT 4, ALTER c DROP DEFAULT;
    INSERT INTO orders (user_id, b, c) VALUES (1, 'n', NULL);
    ALTER TABLE orders MODIFY remark CHAR(2) NOT NULL;
    ALTER TABLE users MODIFY spent VARCHAR(5) DEFAULT 'no';
    ALTER TABLE orders ADD UNIQUE (user_id);
    CREATE UNIQUE INDEX one ON orders (user_id, id);
    CREATE INDEX one ON orders (a);
    ALTER TABLE orders ADD CONSTRAINT few CHECK (total < 3);
    ALTER TABLE orders ADD CONSTRAINT few CHECK (total < 30);
    UPDATE orders SET total = 30;
    ALTER TABLE orders DROP CONSTRAINT few;
    ALTER TABLE orders ADD CONSTRAINT fk FOREIGN KEY (a) REFERENCES users (id);
    ALTER TABLE orders ADD CONSTRAINT fk FOREIGN KEY (b) REFERENCES users (id);
    ALTER TABLE orders ADD CONSTRAINT fk FOREIGN KEY (a) REFERENCES nope (id);
    ALTER TABLE orders ADD a INT;
    ALTER TABLE orders ADD COLUMN IF NOT EXISTS a DECIMAL(3, 1), DROP COLUMN IF EXISTS nope;
    ALTER TABLE orders DROP nope;
    ALTER TABLE orders DROP INDEX one;
    ALTER TABLE orders ADD PRIMARY KEY (a);
    ALTER TABLE orders ADD KEY (nope);
    ALTER TABLE orders ADD n INT AUTO_INCREMENT;
    ALTER TABLE users RENAME COLUMN id TO uid;
    RENAME TABLE users TO people;
    DELETE FROM people WHERE uid = 3;
    INSERT INTO tags VALUES (3, 'z');
    ALTER TABLE people RENAME TO users;
    ALTER TABLE users AUTO_INCREMENT = 2, COMMENT = 'all';
    INSERT INTO users (name) VALUES ('Ed');
    ALTER TABLE badges DROP PRIMARY KEY, ADD n INT AUTO_INCREMENT PRIMARY KEY;
    INSERT INTO badges (id) VALUES (1)`),
  "creating, emptying and dropping tables": lines(`
    CREATE TABLE users (id INT);
    CREATE TABLE IF NOT EXISTS users (id INT);
    CREATE TABLE copy LIKE orders;
    INSERT INTO copy SELECT * FROM orders;
    INSERT INTO copy (user_id) VALUES (77);
    TRUNCATE copy;
    INSERT INTO copy (user_id) VALUES (77);
    TRUNCATE TABLE users;
    DROP TABLE users;
    DROP TABLE nope;
    BEGIN;
    INSERT INTO copy (user_id) VALUES (78);
    CREATE TABLE log (line TEXT) DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
    ROLLBACK;
    SELECT * FROM copy ORDER BY id;
    INSERT INTO log VALUES ('b'), ('a'), ('A');
    ALTER TABLE log ADD n INT;
    SELECT line FROM log WHERE line = 'a';
    ALTER TABLE log CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;
    SELECT line FROM log WHERE line = 'a';
    DROP TABLE IF EXISTS nope, copy, log;
    SELECT * FROM copy;
    ALTER TABLE copy ADD n INT`),
};

for (const statements of Object.values(STATEMENTS)) statements.push(...EVERYTHING);

/** MariaDB shows the widths of integers, quotes defaults and has no rule NO ACTION by default, so those are left out. */
export const CATALOG_QUERIES = lines(`
  SELECT TABLE_NAME, TABLE_TYPE, ENGINE, TABLE_COLLATION, TABLE_COMMENT FROM information_schema.tables WHERE TABLE_SCHEMA = DATABASE() ORDER BY HEX(TABLE_NAME);
  SELECT TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE, DATETIME_PRECISION, CHARACTER_SET_NAME, COLLATION_NAME, COLUMN_KEY, COLUMN_COMMENT, EXTRA LIKE '%auto_increment%' AS serial FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = 'lab' AND DATA_TYPE NOT IN ('json', 'longtext') ORDER BY HEX(TABLE_NAME), ORDINAL_POSITION;
  SELECT TABLE_NAME, INDEX_NAME, NON_UNIQUE, SEQ_IN_INDEX, COLUMN_NAME, NULLABLE, INDEX_TYPE FROM information_schema.statistics WHERE TABLE_SCHEMA = 'lab' ORDER BY HEX(TABLE_NAME), INDEX_NAME, SEQ_IN_INDEX;
  SELECT TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, ORDINAL_POSITION, POSITION_IN_UNIQUE_CONSTRAINT, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME FROM information_schema.key_column_usage WHERE TABLE_SCHEMA = 'lab' ORDER BY HEX(TABLE_NAME), CONSTRAINT_NAME, ORDINAL_POSITION;
  SELECT TABLE_NAME, CONSTRAINT_NAME, REFERENCED_TABLE_NAME, REPLACE(UPDATE_RULE, 'NO ACTION', 'RESTRICT') AS u, REPLACE(DELETE_RULE, 'NO ACTION', 'RESTRICT') AS d FROM information_schema.referential_constraints WHERE CONSTRAINT_SCHEMA = 'lab' ORDER BY CONSTRAINT_NAME;
  SELECT TABLE_NAME, CONSTRAINT_NAME, CONSTRAINT_TYPE FROM information_schema.table_constraints WHERE TABLE_SCHEMA = 'lab' AND CONSTRAINT_TYPE <> 'CHECK' ORDER BY HEX(TABLE_NAME), CONSTRAINT_NAME;
  SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME FROM information_schema.schemata WHERE SCHEMA_NAME = SCHEMA();
  SHOW FULL TABLES WHERE Table_type = 'VIEW';
  SHOW COLUMNS FROM nope`);
