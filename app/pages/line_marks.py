"""What a result says about single lines of its script and its reference."""

import re
from collections import defaultdict
from typing import NamedTuple

from kerneljudge.result import Result

_REFERENCE_ERRORS = (
    r"\bLine (?P<line>[0-9]{1,9}): (?P<error>.*)",
    r"(?P<error>\b(?:Syntax|Indentation|Tab)Error: .*) \(reference\.py, line (?P<line>[0-9]{1,9})\)",
)

ByLine = defaultdict[int | None, list[str]]


class LineMarks(NamedTuple):
    faults: ByLine
    advice: ByLine
    reference: ByLine


def marks_of(result: Result | None) -> LineMarks:
    marks = LineMarks(defaultdict(list), defaultdict(list), defaultdict(list))
    if result is None:
        return marks
    for diagnostic in result.diagnostics:
        marks.faults[diagnostic.line].append(diagnostic.message)
    if result.diagnosis:
        for finding in result.diagnosis.findings:
            for line in {finding.line, finding.other_line}:
                marks.faults[line].append(finding.message)
        for kernel in result.diagnosis.kernels:
            marks.advice[kernel.line].append(kernel.message)
    if result.fault == "reference":
        for form in _REFERENCE_ERRORS:
            if found := re.search(form, result.message):
                marks.reference[int(found["line"])].append(found["error"])
                break
    return marks
