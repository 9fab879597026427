"""The added problems, for the commands that need no service."""

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

from app.errors import UsageError
from common.settings import Settings
from problems.instance import is_built_in

if TYPE_CHECKING:
    from store.problems import AddedProblem


def added_problems(settings: Settings, keys: Iterable[str] | None = None) -> "dict[str, AddedProblem]":
    """By key: all that were added, or those among `keys`. Creates and migrates nothing. Raises UsageError."""
    wanted = None if keys is None else {key for key in keys if not is_built_in(key)}
    no_database = settings.database_url is None and not settings.database_file.exists()
    if wanted == set() or no_database:
        return {}
    # Imported late: SQLAlchemy takes longer to load than most commands take to run.
    from sqlalchemy import exc, inspect

    from store.database import Database, sqlite_file
    from store.problems import list_problems
    from store.tables import Problem

    if (file := sqlite_file(settings)) and not file.exists():
        return {}
    try:
        with closing(Database(settings)) as database, database.session() as session:
            found = (
                list_problems(session) if inspect(database.engine).has_table(Problem.__tablename__) else []
            )
    except exc.DBAPIError as error:
        raise UsageError(f"The database with the added problems cannot be read: {error.orig}") from error
    return {problem.key: problem for problem in found if wanted is None or problem.key in wanted}
