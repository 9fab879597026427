"""One run of `kerneljudge grade`: from the engine's results to the screen, the files and the exit status."""

import shlex
import sys
from collections import Counter
from contextlib import ExitStack

from app.batch.engine import Engine, Graded
from app.batch.read.inputs import Inputs
from app.batch.read.items import Skipped
from app.batch.terminal import Display, remark, tally
from app.batch.write.kernelbench import KERNELBENCH_FILES
from app.batch.write.outputs import RESULTS_CSV, RESULTS_JSONL, JsonStream, ResultFiles
from app.report import SampleSummary, score
from kerneljudge.result import Verdict

EXIT_OK, EXIT_OUR_FAULT, EXIT_USAGE, EXIT_INTERRUPTED = 0, 1, 2, 130
_UNREADABLE_SHOWN = 100


def grade_all(engine: Engine, inputs: Inputs, files: ResultFiles | None, as_json: bool) -> int:
    skipped, unreadable = Counter[str](), 0
    summaries: list[SampleSummary] = []
    with ExitStack() as stack:
        stream = JsonStream(sys.stdout.buffer) if as_json else None
        outputs = [output for output in (files, stream) if output]
        for output in outputs:
            stack.callback(output.close)
        display = stack.enter_context(Display(inputs.count(), show_results=not as_json))
        for event in engine.run(inputs):
            if isinstance(event, Graded):
                summaries.append(SampleSummary.of(event.result, event.sample))
                for output in outputs:
                    output.add(event)
                display.add(event)
            elif isinstance(event, Skipped):
                skipped[event.reason] += 1
            elif (unreadable := unreadable + 1) <= _UNREADABLE_SHOWN:
                remark(f"{event.source}: not graded: {event.reason}.")
    _summarise(display, skipped, unreadable, engine.samples.changed)
    if files and summaries:
        files.finish(score(summaries))
        _say_where(files)
    if display.verdicts[Verdict.INTERNAL_ERROR]:
        return EXIT_OUR_FAULT
    return EXIT_USAGE if unreadable else EXIT_OK


def _summarise(display: Display, skipped: Counter[str], unreadable: int, renumbered: int) -> None:
    total, origins = display.verdicts.total(), display.origins
    if total != 1:
        remark(f"{total} results: {tally(display.verdicts)}." if total else "Nothing was graded.")
    if origins["resumed"] or origins["identical"]:
        remark(
            f"{origins['graded']} graded now, {origins['resumed']} kept from an earlier run, "
            f"{origins['identical']} identical to another."
        )
    if skipped:
        remark(f"Skipped {', '.join(f'{count} {reason}' for reason, count in skipped.items())}.")
    if unreadable:
        remark(f"{unreadable} could not be read, and {'was' if unreadable == 1 else 'were'} not graded.")
    if renumbered:
        remark(f"{renumbered} had a sample number that was already taken, and got the next free one.")


def _say_where(files: ResultFiles) -> None:
    groups = {(RESULTS_JSONL, RESULTS_CSV): files.results_folder, KERNELBENCH_FILES: files.kernelbench_folder}
    for names, folder in groups.items():
        if folder != files.folder:
            remark(f"{', '.join(names)} are in {folder}: {files.folder} has a file of yours by such a name.")
    remark(f"Results are in {files.folder}. For scores: kerneljudge report {shlex.quote(str(files.folder))}")
