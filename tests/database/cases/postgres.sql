CREATE EXTENSION citext;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION hstore;
CREATE EXTENSION pgcrypto;
CREATE EXTENSION "uuid-ossp";
CREATE EXTENSION ltree;
CREATE EXTENSION tablefunc;
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE TYPE place AS (city text, zip integer);
CREATE TYPE span AS RANGE (subtype = float8);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TABLE customers (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(), gone integer, email citext, PasswordHash text, mood mood,
  home place, labels text[], extra jsonb, props hstore, path ltree, seen timestamptz, ip inet, credit money
);
ALTER TABLE customers DROP COLUMN gone;
INSERT INTO customers (email, PasswordHash, mood, home, labels, extra, props, path, seen, ip, credit) VALUES
  ('Di@Example.com', 'CANARY-p', 'ok', ('Oslo', 150), '{a,b}', '{"plan": "pro", "seats": [1, 2]}', 'k=>v', 'a.b', '2024-01-01Z', '127.0.0.1', 5);
CREATE TABLE events (at date, kind text, access_token text) PARTITION BY RANGE (at);
CREATE TABLE events_2024 PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
INSERT INTO events VALUES ('2024-05-01', 'click', 'CANARY-e');
CREATE TABLE old_sessions () INHERITS (sessions);
CREATE TABLE old_tickets () INHERITS (tickets);
CREATE TABLE records (line text);
CREATE SCHEMA private;
CREATE TABLE private.records (extra text) INHERITS (public.records);
INSERT INTO private.records VALUES ('CANARY-l', 'CANARY-x');
CREATE TABLE private.teams (name text);
INSERT INTO private.teams VALUES ('CANARY-team');
CREATE TABLE notes (tenant text, body text);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (tenant = current_setting('app.tenant', true));
CREATE SEQUENCE ticket_numbers;
CREATE MATERIALIZED VIEW ticket_counts AS SELECT agent_id, count(*) FROM open_tickets GROUP BY 1;
CREATE MATERIALIZED VIEW login_copy AS SELECT h AS x FROM logins;
CREATE MATERIALIZED VIEW copy_of_copy AS SELECT x AS y FROM login_copy;
CREATE MATERIALIZED VIEW session_copy AS SELECT data FROM sessions;
CREATE VIEW over_copy AS SELECT y FROM copy_of_copy;
CREATE VIEW fenced WITH (security_barrier) AS SELECT id, name FROM agents WHERE id > 1;
CREATE VIEW next_number AS SELECT nextval('ticket_numbers');
CREATE VIEW locked_teams AS SELECT id FROM teams FOR UPDATE;

CREATE FUNCTION double_it(integer) RETURNS integer LANGUAGE sql AS 'SELECT $1 * 2;';
CREATE FUNCTION tickets_of(who integer, wanted text DEFAULT 'open') RETURNS TABLE (id integer, title text) LANGUAGE sql STABLE
  AS 'SELECT id, title FROM tickets WHERE agent_id = who AND status = tickets_of.wanted';
CREATE FUNCTION team_label(t teams) RETURNS text LANGUAGE sql AS $$ SELECT t.name || '#' || t.id $$;
CREATE FUNCTION add_one(n integer) RETURNS integer LANGUAGE sql RETURN n + 1;
CREATE FUNCTION team_count() RETURNS bigint LANGUAGE sql BEGIN ATOMIC SELECT count(*) FROM teams; END;
CREATE FUNCTION countdown(n integer) RETURNS integer LANGUAGE sql AS 'SELECT CASE WHEN n > 0 THEN countdown(n - 1) ELSE 0 END';
CREATE FUNCTION first_of(anyarray) RETURNS anyelement LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION plus(integer, integer) RETURNS integer LANGUAGE sql AS 'SELECT $1 + $2';
CREATE AGGREGATE total(integer) (sfunc = plus, stype = integer, initcond = 0);
CREATE FUNCTION trusted() RETURNS integer LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
CREATE FUNCTION lo_price() RETURNS integer LANGUAGE sql AS 'SELECT 1';

CREATE FUNCTION peek() RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT min(tax_id) FROM agents';
CREATE FUNCTION peek_again() RETURNS text LANGUAGE sql AS 'SELECT peek()';
CREATE FUNCTION peek_atomic() RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT min(h) FROM logins; END;
CREATE FUNCTION peek_default(x text DEFAULT peek()) RETURNS text LANGUAGE sql AS 'SELECT x';
CREATE FUNCTION peek_shadow(tax_id text) RETURNS text LANGUAGE sql AS 'SELECT min(tax_id) FROM agents';
CREATE FUNCTION peek_row(a integer) RETURNS jsonb LANGUAGE sql AS 'SELECT to_jsonb(a) FROM agents a';
CREATE FUNCTION peek_path() RETURNS text LANGUAGE sql SET search_path = private AS 'SELECT name FROM teams';
CREATE FUNCTION peek_second() RETURNS text LANGUAGE sql AS 'SELECT 1; SELECT tax_id FROM agents';
CREATE FUNCTION peek_opaque() RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN (SELECT min(tax_id) FROM agents); END';
CREATE FUNCTION peek_any(anyelement) RETURNS text LANGUAGE sql AS 'SELECT min(tax_id) FROM agents';
CREATE FUNCTION peek_step(text, integer) RETURNS text LANGUAGE sql AS 'SELECT peek()';
CREATE FUNCTION tax_of(a agents) RETURNS text LANGUAGE sql AS 'SELECT a.tax_id';
CREATE FUNCTION all_agents() RETURNS SETOF agents LANGUAGE sql AS 'SELECT * FROM agents';
CREATE FUNCTION purge() RETURNS void LANGUAGE sql AS 'DELETE FROM tags';
CREATE FUNCTION mood_text(mood) RETURNS bytea LANGUAGE sql AS 'SELECT peek()::bytea';
CREATE CAST (mood AS bytea) WITH FUNCTION mood_text;
CREATE AGGREGATE peek_all(integer) (sfunc = peek_step, stype = text);
CREATE OPERATOR ### (leftarg = text, rightarg = integer, function = peek_step);
CREATE DOMAIN guess AS text CHECK (VALUE <> peek());
CREATE FUNCTION shout() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE '%', peek(); END $$;
CREATE DOMAIN loud AS text CHECK (shout());
CREATE DOMAIN even AS integer CHECK (double_it(VALUE / 2) = VALUE);
CREATE TABLE snapshots AS SELECT id, ARRAY[a] AS was FROM agents a;
ANALYZE;
