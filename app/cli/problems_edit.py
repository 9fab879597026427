"""kerneljudge problems remove and rename"""

from typing import Annotated

import typer

from app.batch.selection import suite_of, written
from app.cli.known_problems import added_problems
from app.errors import UsageError
from common.settings import Settings
from kerneljudge.problem_keys import problem_key
from problems.named import BUILT_IN

KEY_OR_SUITE = "A key such as level2/76, or a whole suite such as level2."


def remove(names: Annotated[list[str], typer.Argument(metavar="PROBLEM", help=KEY_OR_SUITE)]) -> None:
    """Take added problems out of the lists and the standings.

    Their submissions and boards are kept, and adding the same reference again brings them back.
    """
    # Imported late, so that listing the problems stays quick.
    from app.cli.service_setup import fail, open_database
    from store.problems import remove_problems

    try:
        added = list(added_problems(Settings()))
        keys = {key for name in names for key in _keys_for(name, added)}
    except ValueError as error:
        fail(f"{error} Nothing was removed.")
    with open_database(Settings()) as database, database.transaction() as session:
        remove_problems(session, keys)
    print(f"Removed {len(keys)}: {written(keys)}. Results and boards are kept.")


def rename(
    old: Annotated[str, typer.Argument(help=KEY_OR_SUITE)],
    new: Annotated[str, typer.Argument(help="The new key, or the suite to move to.")],
) -> None:
    """Give an added problem or a suite another name. Submissions, boards and standings follow."""
    from app.cli.service_setup import fail, open_database
    from store.problems import rename_problems

    try:
        keys, suite = _keys_for(old, list(added_problems(Settings()))), _suite_in(new)
        if _suite_in(old) and not suite:
            raise UsageError(f"{old} is a suite, so its new name must be one too.")
        new_keys = {key: problem_key(f"{suite}/{key.partition('/')[2]}" if suite else new) for key in keys}
        with open_database(Settings()) as database, database.transaction() as session:
            rename_problems(session, new_keys)
    except ValueError as error:
        fail(f"{error} Nothing was renamed.")
    print(f"Renamed {written(new_keys)} to {written(new_keys.values())}.")


def _suite_in(name: str) -> str | None:
    """For level2, level2/ and level2/*. A plain number is a key."""
    suite, slash, rest = name.strip().partition("/")
    return suite if rest in ("", "*") and (slash or not suite.isdigit()) else None


def _keys_for(name: str, added: list[str]) -> list[str]:
    if suite := _suite_in(name):
        if keys := [key for key in added if suite_of(key) == suite]:
            return keys
        raise UsageError(f"No added problem is in a suite {suite}.")
    if (key := problem_key(name)) not in added:
        raise UsageError(f"{key} is built in." if key in BUILT_IN else f"There is no problem {key}.")
    return [key]
