"""The runs that a path or address given to `report` holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from app.batch.write.kernelbench import EVAL_RESULTS
from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import RESULTS_JSONL
from app.errors import UsageError
from app.report.fetched_batches import fetch_batch
from app.report.grouping import NO_VALUE, level_of
from app.report.kernelbench_runs import read_eval_results
from app.report.saved_runs import SavedRun, read_results, starts_with_result


def read_runs(place: str, baseline: Path | None, by: Sequence[str] = ()) -> list[SavedRun]:
    """A folder can hold two: ours, and the one that KernelBench made of the same kernels."""
    if "://" in place:
        return [fetch_batch(place, by)]
    path = Path(place)
    if not path.is_dir():
        is_theirs = path.suffix.lower() == ".json" and not starts_with_result(path)
        return [_theirs(path, baseline, by) if is_theirs else read_results(path, path.parent, by)]
    folder, runs = OutFolder(path), []
    results, evaluation = path / (folder.manifest.results or RESULTS_JSONL), path / EVAL_RESULTS
    if results.is_file() and starts_with_result(results):
        runs.append(run := read_results(results, path, by))
        run.graded_folders = [path.resolve(), *map(Path, folder.manifest.inputs)]
        if folder.manifest.results and not folder.manifest.finished:
            run.notes.append("It is unfinished: the command that wrote it goes on with it.")
    if evaluation.is_file() and not (runs and folder.is_ours(evaluation)):
        theirs = _theirs(evaluation, baseline, by)
        runs += [] if runs and theirs.ours else [theirs]
    if not runs:
        raise UsageError(
            f"{path} has no {RESULTS_JSONL} from `kerneljudge grade --out`, and no {EVAL_RESULTS}."
        )
    return runs


def _theirs(file: Path, baseline: Path | None, by: Sequence[str]) -> SavedRun:
    """Its results have no columns but their level."""
    run = read_eval_results(file, baseline)
    run.summaries = [
        replace(each, group=tuple(level_of(each.problem) if name == "level" else NO_VALUE for name in by))
        for each in run.summaries
    ]
    return run
