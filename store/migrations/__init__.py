"""Alembic revisions, which Database.migrate applies."""
