-- A help desk. `sessions` and `payroll_view` are excluded; `tax_id` and `tickets.private_note` are
-- in redact-columns. Every hidden value holds the word CANARY, and no other value does.
CREATE TABLE teams (id integer PRIMARY KEY, parent_id integer REFERENCES teams (id), name text NOT NULL, "order" integer);
CREATE TABLE agents (
  id integer PRIMARY KEY,
  team_id integer REFERENCES teams (id),
  email text NOT NULL UNIQUE,
  name text NOT NULL DEFAULT 'anonymous',
  hashed_password text NOT NULL DEFAULT 'CANARY-default',
  password_changed_at date,
  "resetToken" text,
  token_type text,
  tax_id text,
  hired date,
  rate numeric(8, 2)
);
CREATE INDEX agents_by_password ON agents (hashed_password, team_id);
CREATE INDEX agents_by_team ON agents (team_id, tax_id);
CREATE TABLE tickets (
  id integer PRIMARY KEY,
  agent_id integer REFERENCES agents (id),
  title text NOT NULL,
  status text NOT NULL,
  priority integer,
  opened timestamp,
  closed timestamp,
  private_note text,
  comment text,
  prompt_tokens integer
);
CREATE TABLE replies (id integer PRIMARY KEY, ticket_id integer REFERENCES tickets (id), body text, private_note text, share integer);
CREATE TABLE tags (ticket_id integer, tag text, PRIMARY KEY (ticket_id, tag));
CREATE TABLE "Order Lines" ("Id" integer, "Unit Price" real, "select" text);
CREATE TABLE sessions (id text PRIMARY KEY, agent_id integer, data text);
CREATE TABLE session_stats (day date, logins integer);
CREATE TABLE integrations (
  id integer PRIMARY KEY,
  name text,
  client_secret text,
  tail text GENERATED ALWAYS AS (substr(client_secret, 1, 8)) STORED,
  loud text GENERATED ALWAYS AS (upper(name)) STORED
);

INSERT INTO teams VALUES (1, NULL, 'All', 1), (2, 1, 'Billing', 3), (3, 1, 'Söpport', 2);
INSERT INTO agents VALUES
  (1, 2, 'ann@example.com', 'Ann', 'CANARY-1', '2024-01-01', 'CANARY-r1', 'bearer', 'CANARY-t1', '2020-02-29', 10.5),
  (2, 3, 'bo@example.com', 'Bo', 'CANARY-2', NULL, NULL, NULL, 'CANARY-t2', '2022-07-01', 20.25),
  (3, NULL, 'cy@example.org', 'Cy', 'CANARY-3', NULL, 'CANARY-r3', 'mac', 'CANARY-t3', '2023-12-31', NULL);
INSERT INTO tickets VALUES
  (1, 1, 'Cannot log in; help', 'open', 1, '2024-03-01 10:00:00', NULL, 'CANARY-n1', 'first', 10),
  (2, 1, 'Drop table leg', 'closed', 2, '2024-03-02 11:30:00', '2024-03-05 09:00:00', 'CANARY-n2', NULL, 20),
  (3, 2, '50% off?', 'open', NULL, '2024-04-10 08:00:00', NULL, NULL, 'third', 30),
  (4, NULL, 'It''s broken', 'new', 3, '2025-01-01 00:00:00', NULL, 'CANARY-n4', NULL, NULL);
INSERT INTO replies VALUES (1, 1, 'Try again', 'public here', 2), (2, 1, 'Thanks', NULL, 1), (3, 2, 'Done', NULL, 3);
INSERT INTO tags VALUES (1, 'auth'), (1, 'urgent'), (2, 'furniture');
INSERT INTO "Order Lines" VALUES (1, 2.5, 'a');
INSERT INTO sessions VALUES ('CANARY-s1', 1, 'CANARY-d1');
INSERT INTO session_stats VALUES ('2024-01-01', 4);
INSERT INTO integrations (id, name, client_secret) VALUES (1, 'chat', 'CANARY-c1');

CREATE VIEW open_tickets AS SELECT id, agent_id, title FROM tickets WHERE status = 'open';
CREATE VIEW workload AS SELECT a.name, count(t.id) AS n FROM agents a LEFT JOIN open_tickets t ON t.agent_id = a.id GROUP BY a.name;
CREATE VIEW logins AS SELECT email, hashed_password AS h FROM agents;
CREATE VIEW login_lengths AS SELECT length(h) AS n FROM logins;
CREATE VIEW online AS SELECT a.name FROM agents a WHERE a.id IN (SELECT agent_id FROM sessions);
CREATE VIEW payroll_view AS SELECT name, rate FROM agents;
CREATE VIEW top_earners AS SELECT name FROM payroll_view WHERE rate > 15;
CREATE VIEW twins AS SELECT a.id FROM agents a JOIN (SELECT 'x' AS tax_id) g USING (tax_id);
CREATE VIEW staff AS SELECT * FROM agents WHERE team_id IS NOT NULL;
CREATE VIEW staff_teams AS SELECT s.name, t.name AS team, s.tax_id AS code FROM staff s JOIN teams t ON t.id = s.team_id;
CREATE VIEW staff_roster AS SELECT team, code AS badge, name FROM staff_teams;
-- Each of these lists a hidden column, and uses it as well.
CREATE VIEW by_filter AS SELECT name, tax_id FROM agents WHERE tax_id LIKE '%1';
CREATE VIEW by_order AS SELECT name, tax_id FROM agents ORDER BY 2 LIMIT 1;
CREATE VIEW by_group AS SELECT count(*) AS name, tax_id FROM agents GROUP BY 2;
CREATE VIEW by_distinct AS SELECT DISTINCT name, tax_id FROM agents;
CREATE VIEW by_union AS SELECT name, tax_id FROM agents UNION SELECT 'Ann', 'x';
CREATE VIEW by_subquery AS SELECT (SELECT (SELECT a.tax_id)) AS name, tax_id FROM agents a;
CREATE VIEW by_join AS SELECT a.name, a.tax_id FROM agents a NATURAL JOIN (SELECT 'x' AS tax_id) g;
CREATE VIEW by_window AS SELECT rank() OVER (ORDER BY tax_id) AS name, tax_id FROM agents;
CREATE VIEW by_repeat AS SELECT tax_id AS name, tax_id FROM agents;
CREATE VIEW by_inner_view AS SELECT name, badge FROM staff_roster WHERE badge > 'C';
