"""kerneljudge keys"""

import sys
from datetime import timedelta
from enum import StrEnum
from typing import Annotated

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.table import Column, Table

from app.cli.service_setup import fail, open_database
from common.settings import Settings
from kerneljudge.wire import Submitter
from store.keys import create_key, list_keys, revoke_key
from store.submissions import ANONYMOUS
from store.tables import utc_now
from store.usage import Grouping, Usage, usage

LARGEST_LIMIT = 1_000_000_000
MOST_DAYS = 36_500
_NO_KEY = "(no key)"


class Breakdown(StrEnum):
    DAY = "day"
    VERDICT = "verdict"


command = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@command.command()
def create(
    author: Annotated[str, typer.Argument(help="Keys of one author see the same private submissions.")],
    rate_per_minute: Annotated[
        int | None, typer.Option(min=1, max=LARGEST_LIMIT, help="Default: KERNELJUDGE_RATE_PER_MINUTE.")
    ] = None,
    max_queued: Annotated[
        int | None, typer.Option(min=1, max=LARGEST_LIMIT, help="Default: KERNELJUDGE_MAX_QUEUED.")
    ] = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    try:
        name = Submitter(author=author).author
    except ValidationError:
        name = None
    if name is None or name == ANONYMOUS:
        fail(f"An author's name is one line of 1 to 100 characters, other than {ANONYMOUS}.")
    with open_database(Settings()) as database, database.transaction() as session:
        key, secret = create_key(session, name, rate_per_minute=rate_per_minute, max_queued=max_queued)
    print(f"Key {key.id} for {name}. Keep it: it cannot be shown again.", file=sys.stderr)
    print(secret)


@command.command("list")
def list_all(
    days: Annotated[int, typer.Option(min=1, max=MOST_DAYS, help="Count so many days, today included.")] = 30,
    by: Annotated[list[Breakdown] | None, typer.Option(help="Break each key's use down. Repeatable.")] = None,
) -> None:
    """List the keys, without their secrets, with their gradings and GPU time."""
    settings = Settings()
    since = utc_now().replace(hour=0) - timedelta(days=days - 1)
    parts: list[Grouping] = [each.value for each in dict.fromkeys(by or [])]
    with open_database(settings) as database, database.session() as session:
        keys, used = list_keys(session), usage(session, "key", *parts, since=since)
    if parts:
        table = _table("id", "author", *parts)
        authors = {key.id: key.author for key in keys}
        for row in used:
            named = (str(getattr(row, part)) for part in parts)
            table.add_row(row.key or _NO_KEY, authors.get(str(row.key)), *named, *_figures(row))
    else:
        table = _table("id", "author", "posts a minute", "queued", "created", "revoked")
        totals = {row.key: row for row in used}
        for key in keys:
            table.add_row(
                key.id,
                key.author,
                str(key.rate_per_minute or settings.rate_per_minute),
                str(key.max_queued or settings.max_queued),
                f"{key.created_at:%Y-%m-%d}",
                f"{key.revoked_at:%Y-%m-%d}" if key.revoked_at else "",
                *_figures(totals.get(key.id, Usage())),
            )
        if "" in totals:
            table.add_row(_NO_KEY, *[""] * 5, *_figures(totals[""]))
    # Wider than any table, so that no id or figure is cut short.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
    print(f"Gradings and GPU seconds count from {since:%Y-%m-%d}, in UTC.", file=sys.stderr)


def _table(*names: str) -> Table:
    return Table(*names, *(Column(name, justify="right") for name in ("gradings", "GPU seconds")), box=None)


def _figures(used: Usage) -> tuple[str, str]:
    return f"{used.gradings:,}", f"{used.gpu_seconds:,.1f}"


@command.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it.")]) -> None:
    """Refuse a key from now on. Its submissions stay."""
    with open_database(Settings()) as database, database.transaction() as session:
        found = key_id.isascii() and revoke_key(session, key_id)
    if not found:
        fail("No key has that id. `kerneljudge keys list` shows them.")
    print(f"Key {key_id} is revoked.")
