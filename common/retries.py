"""Who is to blame for a failure, and whether to try again. `grade` and the service share these rules."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from common.settings import Settings
from kerneljudge.request import GradeRequest
from kerneljudge.result import Result, Verdict, result_for

MIN_FREE_BYTES = 32 << 20
_CAUSED_BY_OUTAGES = (Verdict.COMPILE_ERROR, Verdict.RUNTIME_ERROR, Verdict.INTERNAL_ERROR)
"""What a full disk, or a signal meant for the worker, can make of a sound submission."""

T = TypeVar("T")
log = logging.getLogger(__name__)


class OutOfService(RuntimeError):
    """This worker's device can do no work for now. The job is handed back."""


def internal_error(request: GradeRequest, cause: str | Exception, **fields: Any) -> Result:
    """The result when the judge is to blame. An unexpected exception's text is for the log alone."""
    if isinstance(cause, Exception):
        cause = f"it met {type(cause).__name__}. Its log has the cause."
    return result_for(request, Verdict.INTERNAL_ERROR, f"The judge failed: {cause}", **fields)


def attempt(
    stage: Callable[[], T],
    request: GradeRequest,
    settings: Settings,
    stopping: Callable[[], bool],
    **tags: str,
) -> T | Result | None:
    """Runs a stage once. None if a full disk or a stop may have made it fail. Raises only OutOfService."""
    outcome: T | Result
    try:
        outcome = stage()
    except OutOfService:
        raise
    except Exception as error:
        if not stopping():
            log.exception("A stage failed", extra=tags)
        outcome = internal_error(request, error)
    doubtful = isinstance(outcome, Result) and outcome.verdict in _CAUSED_BY_OUTAGES
    return None if doubtful and (stopping() or full_folder(settings)) else outcome


def is_retried(result: Result, earlier_attempts: int, max_attempts: int) -> bool:
    ours = result.verdict == Verdict.INTERNAL_ERROR and result.fault is None
    return ours and earlier_attempts + 1 < max_attempts


def full_folder(settings: Settings) -> Path | None:
    return next(filter(is_full, (settings.scratch, settings.cache)), None)


def is_full(path: Path) -> bool:
    existing = next(each for each in (path, *path.parents) if each.exists())
    return shutil.disk_usage(existing).free < MIN_FREE_BYTES
