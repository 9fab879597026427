"""The list of submissions, one submission, and two side by side."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, model_validator
from sqlalchemy.orm import Session

from app.api.catalog import BUILT_IN, ProblemKey, added_problems, problem_of
from app.api.context import CallerDep, SessionDep
from app.api.leaderboard import DTYPES, SIZES
from app.api.submissions import submission_or_404
from app.pages import charts
from app.pages.rendering import page
from app.pages.source import MAX_DIFF_LINES, diff, listing
from kerneljudge.request import Dtype, Size
from kerneljudge.result import Result, Verdict
from kerneljudge.store.listing import list_submissions
from kerneljudge.store.submissions import code_of, reference_of, result_of
from kerneljudge.store.tables import Submission
from kerneljudge.store.views import submission_view
from kerneljudge.wire import Status
from problems import Matmul

PAGE_ROWS = 50

router = APIRouter()


class Filters(BaseModel):
    problem: ProblemKey | None = None
    dtype: Dtype | None = None
    size: Size | None = None
    verdict: Verdict | None = None
    status: Status | None = None
    author: str | None = None
    model: str | None = None
    batch_id: str | None = None
    before: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in fields.items() if value != ""}


@router.get("/submissions")
def submissions_page(
    request: Request, session: SessionDep, caller: CallerDep, filters: Annotated[Filters, Query()]
) -> HTMLResponse:
    columns = filters.model_dump(mode="json")
    found = list_submissions(
        session, caller, limit=PAGE_ROWS + 1, problem_key=columns.pop("problem"), **columns
    )
    return page(
        request,
        "submissions",
        submissions=found[:PAGE_ROWS],
        older=found[PAGE_ROWS - 1].id if len(found) > PAGE_ROWS else None,
        before=filters.before,
        filters=filters.model_dump(mode="json", exclude={"before"}),
        problems=[*BUILT_IN, *added_problems(session)],
        dtypes=DTYPES,
        sizes=SIZES,
        verdicts=list(Verdict),
        statuses=get_args(Status),
    )


def _script(session: Session, submission: Submission, result: Result | None) -> str:
    return result.script if result and result.script else code_of(session, submission)


def _measurements(matmul: Matmul | None, result: Result | None) -> dict[str, Any] | None:
    if result is None or not result.runtime_ms:
        return None
    return {
        "spread": result.timing and charts.spread_chart(result.timing, result.baseline_timing),
        "roofline": matmul and charts.roofline(matmul, result),
        "intensity": matmul and charts.intensity(matmul, result),
    }


@router.get("/submissions/{submission_id}")
def submission_page(
    request: Request, session: SessionDep, caller: CallerDep, submission_id: str
) -> HTMLResponse:
    submission = submission_or_404(session, caller, submission_id.strip())
    view = submission_view(session, submission)
    problem, result = problem_of(session, submission), view.result
    matmul = problem.matmul if problem else None
    pending = view.status not in ("done", "cancelled")
    extracted = bool(result and result.script)
    return page(
        request,
        "submission",
        submission=view,
        problem=problem,
        result=result,
        pending=pending,
        extracted=extracted,
        # A pending page is asked for every second, so it leaves out the source.
        source=None if pending else listing(_script(session, submission, result), python=extracted),
        matmul=matmul,
        reference=None if pending or matmul else listing(reference_of(session, submission) or ""),
        measured=_measurements(matmul, result),
    )


@router.get("/compare")
def compare_page(
    request: Request, session: SessionDep, caller: CallerDep, a: str, b: str = ""
) -> HTMLResponse:
    first = submission_or_404(session, caller, a.strip())
    if not b:
        recent = list_submissions(
            session,
            caller,
            built_in=first.reference_digest is None,
            problem_key=None if first.reference_digest else first.problem_key,
            reference_digest=first.reference_digest,
            status="done",
            limit=PAGE_ROWS,
        )
        others = [other for other in recent if other.id != first.id]
        return page(request, "compare_pick", first=first, submissions=others)
    pair = [(one, result_of(session, one)) for one in (first, submission_or_404(session, caller, b.strip()))]
    left, right = (_script(session, *side) for side in pair)
    return page(request, "compare", pair=pair, hunks=diff(left, right), max_lines=MAX_DIFF_LINES)
