"""What the tools wrote for the scripts of test_tools_on_gpu.py, on an H100 with CUDA 13.0.

Only the interpreter's folder was cut. The sanitizer's lines are those of examples/cuda_tiled.py, so a change
that moves them needs a new recording: save ToolRun.report() while those tests run.
"""

import csv
import io
from pathlib import Path

from worker.diagnose import profiler

B, B_BYTES = 0x7FA4_D800_0000, 1 << 29
"""In memcheck_index_bug."""


def recorded(name):
    return (Path(__file__).with_name("recorded") / f"{name}.txt").read_text()


def first_record(name, *replacements):
    """A sanitizer's report up to the end of its first finding, with pairs of old and new words."""
    report = "".join(recorded(name).partition("========= \n")[:2])
    for old, new in replacements:
        assert old in report
        report = report.replace(old, new)
    return report


def changed_profile(name, *launches):
    """Each launch names the figures in which it differs from the recorded one."""
    metrics = profiler._PERCENTAGES | profiler._COUNTS | {"name": "Kernel Name"}
    metrics["barrier"] = "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio"
    units, real = csv.DictReader(line for line in recorded(name).splitlines() if line.startswith('"'))
    text = io.StringIO()
    table = csv.DictWriter(text, list(real), quoting=csv.QUOTE_ALL, lineterminator="\n")
    table.writeheader()
    table.writerows([units, *(real | {metrics[key]: each[key] for key in each} for each in launches)])
    return text.getvalue()
