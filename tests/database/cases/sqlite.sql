CREATE TABLE settings (name text PRIMARY KEY, api_key text, value text) WITHOUT ROWID;
INSERT INTO settings VALUES ('theme', 'CANARY-k', '{"dark": true, "sizes": [1, 2]}');
CREATE TABLE cards (
  brand text,
  masked text AS (substr("cvv", 1, 7)) VIRTUAL,
  shout text AS (upper(masked)) VIRTUAL,
  initial text AS (substr(brand, 1, 1)) VIRTUAL,
  cvv text,
  holder text
);
INSERT INTO cards (brand, cvv, holder) VALUES ('visa', 'CANARY-v', 'Ann');
CREATE INDEX cards_by_cvv ON cards (lower(cvv), holder);
CREATE TABLE invites (token integer PRIMARY KEY, guest text);
INSERT INTO invites VALUES (77, 'Di');
CREATE TABLE counters (id integer PRIMARY KEY AUTOINCREMENT);
CREATE VIRTUAL TABLE articles USING fts5 (title, body);
INSERT INTO articles VALUES ('Resetting', 'Open the settings page');
CREATE VIRTUAL TABLE vault USING fts5 (site, password);
INSERT INTO vault VALUES ('bank', 'CANARY');
CREATE VIRTUAL TABLE vault_words USING fts5vocab (vault, row);
CREATE VIRTUAL TABLE session_search USING fts5 (data, content = 'sessions');
CREATE VIRTUAL TABLE note_search USING fts5 (private_note, content = tickets, content_rowid = id);
CREATE VIRTUAL TABLE title_search USING fts5 (title, content = tickets, content_rowid = id);
INSERT INTO title_search (title_search) VALUES ('rebuild');
CREATE VIRTUAL TABLE areas USING rtree (id, low, high);
INSERT INTO areas VALUES (1, 0, 5);
CREATE VIEW setting_parts AS SELECT s.name, j.key FROM settings s, json_each(s.value) j;
ANALYZE agents;
