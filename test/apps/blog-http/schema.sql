CREATE TABLE authors (id INT PRIMARY KEY, name VARCHAR(50) NOT NULL);
CREATE TABLE posts (
  id INT AUTO_INCREMENT PRIMARY KEY,
  author_id INT NOT NULL,
  title VARCHAR(100) NOT NULL,
  draft BOOLEAN NOT NULL DEFAULT FALSE,
  FOREIGN KEY (author_id) REFERENCES authors (id)
);
INSERT INTO authors VALUES (1, 'First author');
INSERT INTO posts VALUES (1, 1, 'Hello', FALSE), (2, 1, 'Unfinished', TRUE);
