import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import ValidationError
from sqlalchemy import text

from kerneljudge.settings import Settings
from kerneljudge.store.database import Database, SchemaTooNew
from kerneljudge.store.leaderboard import tables as board_tables
from tests.service.harness import REPOSITORY


def test_the_migrations_make_exactly_the_tables(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), board_tables.Entry.metadata) == []


def test_many_can_migrate_at_once(store_settings):
    def migrate(_):
        with contextlib.closing(Database(store_settings)) as database:
            database.migrate()
            with database.session() as session:
                return session.scalar(text("SELECT count(*) FROM alembic_version"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(migrate, range(4))) == [1] * 4


def test_a_database_from_a_later_release_is_refused(database):
    with database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SchemaTooNew, match="9999"):
        database.migrate()


def test_a_home_may_have_any_name(tmp_path):
    home = tmp_path / "a b?c%20#é"
    with contextlib.closing(Database(Settings(home=home))) as database:
        database.migrate()
    assert (home / "kerneljudge.db").stat().st_size > 0
    assert (home / "kerneljudge.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("field", "url"),
    [
        ("database_url", "mysql://judge@localhost/judge"),
        ("database_url", "postgresql://judge:secret@localhost:port/judge"),
        ("broker_url", "localhost:6379"),
        ("broker_url", "redis://localhost:port"),
    ],
)
def test_a_wrong_url_is_refused_at_once(field, url):
    with pytest.raises(ValidationError, match=field):
        Settings(**{field: url})


def test_every_setting_is_documented():
    page = (REPOSITORY / "docs" / "operating.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []
