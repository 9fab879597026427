"""One reward, in the forms that TRL and verl call. The server is the one in KERNELJUDGE_URL."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from kerneljudge.client.flows import ItemsRefused, logger
from kerneljudge.integrations import connection
from kerneljudge.request import REFERENCE_COLUMNS
from kerneljudge.result import Result, Verdict

__all__ = ["compute_score", "compute_score_batch", "kernel_reward", "reward_of"]

_FOR_BEING_RANKED = 0.3
_PROBLEM_COLUMNS = ("problem", "problem_id")
_OPTIONS = ("dtype", "size", "compile_baseline")


def reward_of(result: Result) -> float | None:
    """0.3 plus the speedup if it is ranked, and otherwise 0. None if it says nothing about the model."""
    if result.verdict in (Verdict.INTERNAL_ERROR, Verdict.COMPILED):
        return None
    if result.unranked_for in ("weak", "disturbed"):
        return None
    return _FOR_BEING_RANKED + _speedup(result) if result.ranked else 0.0


def kernel_reward(completions: Sequence[Any], **columns: Any) -> list[float | None]:
    """For TRL's `reward_funcs`. The data set has a column of references or of problems."""
    known = (*REFERENCE_COLUMNS, *_PROBLEM_COLUMNS, "level", *_OPTIONS)
    given = {name: columns[name] for name in known if name in columns}
    rows = [{name: cells[at] for name, cells in given.items()} for at in range(len(completions))]
    return [reward_of(result) for result in _grade(map(_request, completions, rows))]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: object,
    extra_info: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, float]:
    """For verl's `custom_reward_function`. `ground_truth` is a reference's source, or a problem."""
    return compute_score_batch([data_source], [solution_str], [ground_truth], [extra_info], **options)[0]


def compute_score_batch(
    data_sources: Sequence[str],
    solution_strs: Sequence[str],
    ground_truths: Sequence[object],
    extra_infos: Sequence[Mapping[str, Any] | None],
    **options: Any,
) -> list[dict[str, float]]:
    """For verl's batch reward manager. `options` are its `reward_kwargs`."""
    requests = []
    for solution, truth, extra in zip(solution_strs, ground_truths, extra_infos, strict=True):
        named = {"reference" if "\n" in str(truth) else "problem": truth}
        requests.append(_request(solution, {**options, **_filled(extra or {}), **_filled(named)}))
    return [_score(result) for result in _grade(requests)]


def _grade(requests: Iterable[Mapping[str, Any]]) -> Sequence[Result]:
    """A call often holds one problem's rollouts alone, and an unknown one must not end the training."""
    try:
        return connection.client().grade_many(requests)
    except ItemsRefused as refusal:
        logger.warning("Not graded: %s", refusal)
        return refusal.results


def _filled(row: Mapping[str, Any]) -> dict[str, Any]:
    """A table gives every row every column."""
    return {name: cell for name, cell in row.items() if cell is not None and str(cell)}


def _request(response: object, row: Mapping[str, Any]) -> dict[str, Any]:
    row = _filled(row)
    request = {name: row[name] for name in _OPTIONS if name in row}
    if references := [row[name] for name in REFERENCE_COLUMNS if name in row]:
        request["reference"] = references[0]
    elif problems := [row[name] for name in _PROBLEM_COLUMNS if name in row]:
        request |= {"problem": str(problems[0]), "level": row.get("level")}
    else:
        names = ", ".join((*REFERENCE_COLUMNS, *_PROBLEM_COLUMNS))
        raise ValueError(f"A row does not say what to grade against. Give it one of these: {names}.")
    return request | {"code": response, "device": connection.device()}


def _speedup(result: Result) -> float:
    return result.speedup_vs_compile or result.speedup_vs_fp32 or 0.0


def _score(result: Result) -> dict[str, float]:
    """verl needs a number, and the same keys for every row."""
    reward = reward_of(result)
    return {
        "score": reward or 0.0,
        "graded": float(reward is not None),
        "correct": float(result.verdict is Verdict.CORRECT),
        "ranked": float(result.ranked),
        "speedup": _speedup(result) if result.ranked else 0.0,
    }
