"""Finished runs, read back for a report: ours, and KernelBench's."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from app.batch.read.discovery import READ_ERRORS, open_table
from app.batch.read.names import KERNELBENCH_KERNEL
from app.batch.write.kernelbench import BASELINE, EVAL_RESULTS
from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import RESULTS_JSONL
from app.errors import UsageError, describe
from app.report import SampleSummary
from kerneljudge.result import Result, Verdict
from kerneljudge.sample_numbers import SampleNumbers
from kerneljudge.text import NotText
from problems import MATMULS


@dataclass
class SavedRun:
    file: Path
    folder: Path
    ours: bool
    summaries: list[SampleSummary] = field(default_factory=list)
    conditions: set[str] = field(default_factory=set)
    """The hardware, size and rules behind its results."""
    notes: list[str] = field(default_factory=list)
    graded_folders: list[Path] = field(default_factory=list)


class _ResultLine(Result):
    problem: int
    sample_id: int | None = None


class _KernelBenchSample(BaseModel):
    """A sample in KernelBench's eval_results.json."""

    problem_id: int
    sample_id: int = 0
    compiled: bool
    correctness: bool
    metadata: Any = None
    runtime: float | None = None


class _Baseline(BaseModel):
    mean: float | None = None


def read_runs(path: Path, baseline: Path | None) -> list[SavedRun]:
    """A folder can hold two: ours, and the one that KernelBench made of the same kernels."""
    if not path.is_dir():
        is_theirs = path.suffix.lower() == ".json" and not _starts_with_result(path)
        return [_theirs(path, baseline) if is_theirs else _ours(path, path.parent)]
    folder, runs = OutFolder(path), []
    results, evaluation = path / (folder.manifest.results or RESULTS_JSONL), path / EVAL_RESULTS
    if results.is_file() and _starts_with_result(results):
        runs.append(run := _ours(results, path))
        run.graded_folders = [path.resolve(), *map(Path, folder.manifest.inputs)]
        if folder.manifest.results and not folder.manifest.finished:
            run.notes.append("It is unfinished: the same `kerneljudge grade` command goes on with it.")
    if evaluation.is_file() and not (runs and folder.is_ours(evaluation)):
        theirs = _theirs(evaluation, baseline)
        runs += [] if runs and theirs.ours else [theirs]
    if not runs:
        raise UsageError(
            f"{path} has no {RESULTS_JSONL} from `kerneljudge grade --out`, and no {EVAL_RESULTS}."
        )
    return runs


def _lines(file: Path) -> Iterator[str]:
    try:
        with open_table(file) as text:
            yield from text
    except (*READ_ERRORS, NotText) as error:
        raise UsageError(f"{file}: {describe(error)}.") from None


def _starts_with_result(file: Path) -> bool:
    first = next(filter(str.strip, _lines(file)), "")
    return '"rules_version"' in first


def _ours(file: Path, folder: Path) -> SavedRun:
    run, samples, unread = SavedRun(file, folder, ours=True), SampleNumbers(), []
    for number, text in enumerate(_lines(file), 1):
        try:
            line = _ResultLine.model_validate_json(text)
        except ValidationError:
            unread += [number] if text.strip() else []
            continue
        run.summaries.append(SampleSummary.of(line, samples.take(line.problem, line.sample_id)))
        if line.hardware:
            run.conditions.add(f"{line.hardware}, size {line.size}, rules version {line.rules_version}")
    if not run.summaries:
        raise UsageError(f"{file} holds no results of `kerneljudge grade`.")
    if unread:
        run.notes.append(
            f"Lines that are no result were left out: {len(unread)}, the first at {file}:{unread[0]}."
        )
    return run


def _json(file: Path) -> Any:
    try:
        return json.loads("".join(_lines(file)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not JSON: {error}.") from None


def _theirs(file: Path, baseline: Path | None) -> SavedRun:
    levels = {m[1] for path in file.parent.iterdir() if (m := KERNELBENCH_KERNEL.search(path.name))}
    if levels and "1" not in levels:
        raise UsageError(f"{file} is for level {min(levels)} of KernelBench; only level 1 is scored.")
    beside = file.with_name(BASELINE)
    baselines = _baselines(baseline or beside) if baseline or beside.is_file() else {}
    known = {problem.number for problem in MATMULS}
    run, entries = SavedRun(file, file.parent, ours=False), _entries(file)
    for entry in entries:
        if entry.problem_id not in known:
            continue
        metadata = entry.metadata if isinstance(entry.metadata, dict) else {}
        run.ours |= "verdict" in metadata and "ranked" in metadata
        run.summaries.append(_summary(entry, metadata, baselines.get(entry.problem_id)))
        if hardware := metadata.get("hardware"):
            run.conditions.add(str(hardware))
    if others := len(entries) - len(run.summaries):
        run.notes.append(f"Skipped {others} results for other problems.")
    if any(summary.correct and summary.speedup is None for summary in run.summaries):
        run.notes.append("Its speedups need torch's times on the same GPU: give --baseline FILE.")
    return run


def _entries(file: Path) -> list[_KernelBenchSample]:
    """Each problem has a list of samples or, in older runs, one sample; the oldest are a flat list."""
    content = _json(file)
    if isinstance(content, dict):
        content = [
            {"problem_id": problem, **sample} if isinstance(sample, dict) else sample
            for problem, samples in content.items()
            for sample in (samples if isinstance(samples, list) else [samples])
        ]
    try:
        return TypeAdapter(list[_KernelBenchSample]).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ", ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
        raise UsageError(f"{file} is not KernelBench's {EVAL_RESULTS}: {where}: {fault['msg']}.") from None


def _baselines(file: Path) -> dict[int, float | None]:
    try:
        times = TypeAdapter(dict[str, dict[str, _Baseline | None]]).validate_python(_json(file))["level1"]
    except (ValidationError, KeyError):
        raise UsageError(f"{file} is not a KernelBench baseline with times for level1.") from None
    numbered = ((name.partition("_")[0], time) for name, time in times.items())
    return {int(number): time.mean for number, time in numbered if time and number.isdecimal()}


def _summary(entry: _KernelBenchSample, metadata: dict[str, Any], baseline: float | None) -> SampleSummary:
    speedup = None
    if entry.correctness:
        verdict = Verdict.CORRECT
        if baseline and entry.runtime and 0 < baseline < math.inf and 0 < entry.runtime < math.inf:
            speedup = baseline / entry.runtime
    elif entry.compiled:
        verdict = Verdict.RUNTIME_ERROR if "runtime_error" in metadata else Verdict.WRONG_ANSWER
    else:
        verdict = Verdict.COMPILE_ERROR
    reasons = ("compilation_error", "runtime_error", "correctness_issue", "other_error", "error", "message")
    message = next((str(metadata[name]) for name in reasons if metadata.get(name)), "No cause recorded")
    return SampleSummary(
        entry.problem_id, entry.sample_id, verdict, None, speedup, "" if speedup else message
    )
