"""The list of submissions, and one submission's page."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, model_validator
from sqlalchemy.orm import Session

from app.api.catalog import ProblemKey, problem_of
from app.api.context import CallerDep, SessionDep
from app.api.leagues import DTYPES, SIZES
from app.api.submissions import submission_or_404
from app.pages import charts
from app.pages.rendering import page
from app.pages.source import listing
from kerneljudge.request import Dtype, Size
from kerneljudge.result import Result, Verdict
from kerneljudge.wire import Status
from problems import Matmul
from store.listing import list_submissions
from store.submissions import code_of, reference_of
from store.tables import Submission
from store.views import submission_view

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
        """A form sends its empty fields too, and a pasted name often ends in a space."""
        return {name: value.strip() for name, value in fields.items() if value and value.strip()}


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
        dtypes=DTYPES,
        sizes=SIZES,
        verdicts=list(Verdict),
        statuses=get_args(Status),
    )


def script_of(session: Session, submission: Submission, result: Result | None) -> str:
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
        may_cancel=caller.may_cancel(submission),
        owned=caller.owns(submission),
        extracted=extracted,
        # A pending page is asked for every second, so it leaves out the source.
        source=None if pending else listing(script_of(session, submission, result), python=extracted),
        matmul=matmul,
        reference=None if pending or matmul else listing(reference_of(session, submission) or ""),
        measured=_measurements(matmul, result),
    )
