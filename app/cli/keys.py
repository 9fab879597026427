"""kerneljudge keys"""

import sys
from typing import Annotated

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.table import Table

from app.cli.service_setup import fail, open_database
from common.settings import Settings
from kerneljudge.wire import Submitter
from store.keys import create_key, list_keys, revoke_key
from store.submissions import ANONYMOUS

LARGEST_LIMIT = 1_000_000_000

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
def list_all() -> None:
    """List the keys, without their secrets."""
    settings = Settings()
    table = Table("id", "author", "posts a minute", "queued", "created", "revoked", box=None)
    with open_database(settings) as database, database.session() as session:
        for key in list_keys(session):
            table.add_row(
                key.id,
                key.author,
                str(key.rate_per_minute or settings.rate_per_minute),
                str(key.max_queued or settings.max_queued),
                f"{key.created_at:%Y-%m-%d}",
                f"{key.revoked_at:%Y-%m-%d}" if key.revoked_at else "",
            )
    Console(markup=False, emoji=False, highlight=False).print(table)


@command.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it.")]) -> None:
    """Refuse a key from now on. Its submissions stay."""
    with open_database(Settings()) as database, database.transaction() as session:
        found = key_id.isascii() and revoke_key(session, key_id)
    if not found:
        fail("No key has that id. `kerneljudge keys list` shows them.")
    print(f"Key {key_id} is revoked.")
