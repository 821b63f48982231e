INSERT INTO "articles" ("title", "status") VALUES ('Hello', 'published'), ('Again', 'published');
