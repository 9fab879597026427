"""kerneljudge prune"""

from datetime import timedelta
from typing import Annotated

import typer

from app.cli.service_setup import fail, open_database
from common.settings import Settings
from store.pruning import prunable, prune
from store.tables import utc_now

MOST_DAYS = 36_500


def command(
    older_than: Annotated[float, typer.Option(metavar="DAYS", help="Those that ended so long ago.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Remove old submissions that hold no place on a board, and the code that nothing else uses."""
    if not 0 <= older_than <= MOST_DAYS:
        fail(f"--older-than takes a number of days from 0 to {MOST_DAYS:,}.")
    before = utc_now() - timedelta(days=older_than)
    with open_database(Settings()) as database:
        if dry_run:
            with database.session() as session:
                pruned = prunable(session, before)
        else:
            pruned = prune(database, before)
    print(f"{'Would remove' if dry_run else 'Removed'}, of what ended before {before:%Y-%m-%d %H:%M} UTC:")
    print(f"  submissions: {pruned.submissions:,}\n  batches: {pruned.batches:,}")
    print(f"  scripts and references: {pruned.sources:,}")
