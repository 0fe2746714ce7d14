"""Lessons: their file format, catalog, goals and verification."""
