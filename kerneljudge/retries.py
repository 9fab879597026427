"""Who is to blame for a failure, and whether to try again. `grade` and the service share these rules."""

from typing import Any

from kerneljudge.request import GradeRequest
from kerneljudge.result import Result, Verdict


def internal_error(request: GradeRequest, cause: str | Exception, **fields: Any) -> Result:
    """The result when the judge is to blame."""
    if isinstance(cause, Exception):
        cause = f"{type(cause).__name__}: {cause}"
    return Result(
        verdict=Verdict.INTERNAL_ERROR,
        message=f"The judge failed: {cause}",
        problem=request.problem,
        size=request.size,
        **fields,
    )
