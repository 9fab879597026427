"""Databases that are ready for use. Migrating a new one takes longer than most tests do."""

import functools
import tempfile
from contextlib import closing
from pathlib import Path

from common.settings import Settings
from store.database import Database, sqlite_file


@functools.cache
def _migrated_sqlite():
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home), database_url=None)
        with closing(Database(settings)) as database:
            database.migrate()
        return settings.database_file.read_bytes()


def migrated(settings):
    """The database of these settings. One in SQLite that is new starts as a copy."""
    database, file = Database(settings), sqlite_file(settings)
    if file and not file.stat().st_size:
        file.write_bytes(_migrated_sqlite())
    database.migrate()
    return database
