"""Full-text search over sections and examples, in SQLite's FTS5."""
