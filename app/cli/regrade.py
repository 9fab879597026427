"""kerneljudge regrade"""

from typing import Annotated

import typer
from sqlalchemy import ColumnElement

from app.cli.service_setup import fail, open_database
from app.errors import not_added
from common.settings import Settings
from kerneljudge.problem_keys import problem_key
from kerneljudge.result import RULES_VERSION, Verdict
from store.problems import find_problem
from store.regrading import queue_again, regradable
from store.submissions import is_id
from store.tables import Submission

PER_TRANSACTION = 500


def command(
    ids: Annotated[list[str] | None, typer.Argument(help="Submissions' ids.", show_default=False)] = None,
    problem: Annotated[str | None, typer.Option(help="Those of this problem: a number or a key.")] = None,
    batch: Annotated[str | None, typer.Option(help="Those of this batch.")] = None,
    verdict: Annotated[Verdict | None, typer.Option(help="Those with this verdict.")] = None,
    outdated: Annotated[bool, typer.Option("--outdated", help="Those graded by earlier rules.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Every finished submission.")] = False,
    any_gpu: Annotated[
        bool, typer.Option("--any-gpu", help="Do not insist on last time's GPU model.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Queue finished submissions to be graded again. Filters combine, and earlier results are kept."""
    for named in [*(ids or []), *([] if batch is None else [batch])]:
        if not is_id(named):
            fail(f"{named!r} is not an id: those have 16 hexadecimal digits.")
    conditions: list[ColumnElement[bool]] = []
    if ids:
        conditions.append(Submission.id.in_(ids))
    if problem is not None:
        try:
            conditions.append(Submission.problem_key == (key := problem_key(problem)))
        except ValueError as error:
            fail(str(error))
    if batch:
        conditions.append(Submission.batch_id == batch)
    if verdict:
        conditions.append(Submission.verdict == verdict)
    if outdated:
        conditions.append(Submission.rules_version < RULES_VERSION)
    if not conditions and not everything:
        fail("Say which submissions: ids, --problem, --batch, --verdict, --outdated or --all.")

    with open_database(Settings()) as database:
        with database.session() as session:
            chosen = regradable(session, conditions)
            if problem is not None and not (chosen or find_problem(session, key)):
                fail(not_added(key))
        if dry_run:
            print(f"Would queue {len(chosen)} for regrading.")
            return
        queued = 0
        for start in range(0, len(chosen), PER_TRANSACTION):
            with database.transaction() as session:
                queued += queue_again(session, chosen[start : start + PER_TRANSACTION], same_gpu=not any_gpu)
    print(f"Queued {queued} for regrading. Each keeps its result until the service has a new one.")
