"""Database tables, queries and migrations."""
