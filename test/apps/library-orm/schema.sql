CREATE TABLE shelves (id INT PRIMARY KEY, label VARCHAR(30) NOT NULL);
CREATE TABLE books (
  id INT AUTO_INCREMENT PRIMARY KEY,
  title VARCHAR(100) NOT NULL,
  shelfId INT NOT NULL,
  bought DATETIME NOT NULL DEFAULT '2020-01-01 00:00:00',
  FOREIGN KEY (shelfId) REFERENCES shelves (id)
);
INSERT INTO shelves VALUES (1, 'Fiction'), (2, 'Archive');
INSERT INTO books (id, title, shelfId) VALUES (1, 'A novel', 1);
