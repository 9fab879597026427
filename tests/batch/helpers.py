import json
import os
import re
import subprocess
import sys
from pathlib import Path

import typer
from typer.testing import CliRunner

from app.batch.engine import Graded
from app.batch.read.catalog import BUILT_IN
from app.cli.report import command as report_command
from kerneljudge import Result, Verdict
from kerneljudge.problem_keys import problem_key, problem_number
from kerneljudge.result import Timing
from problems.named import NamedProblem

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-P", "-m", "app.cli.main"]


def script(expression="A @ B", note=""):
    return (
        f"import torch  # {note}\n\n\nclass ModelNew(torch.nn.Module):\n"
        f"    def forward(self, A, B):\n        return {expression}\n"
    )


def reference(expression="x.relu()"):
    return (
        "import torch\nclass Model(torch.nn.Module):\n"
        f"    def forward(self, x):\n        return {expression}\n"
        "def get_inputs():\n    return [torch.rand(64, 64)]\ndef get_init_inputs():\n    return []\n"
    )


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_jsonl(text):
    return [json.loads(line) for line in text.split("\n") if line]


def environment(settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KERNELJUDGE_")}
    return inherited | {
        "KERNELJUDGE_IGNORE_CPU_LOAD": "1",
        "KERNELJUDGE_HOME": str(settings.home),
        "KERNELJUDGE_CACHE_DIR": str(settings.cache),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    }


def kerneljudge(settings, *arguments, env=None, **options):
    command, env = [*COMMAND, *map(str, arguments)], environment(settings) | (env or {})
    return subprocess.run(command, env=env, capture_output=True, text=True, **options)


def report(*arguments):
    cli = typer.Typer()
    cli.command()(report_command)
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


def row(output, label):
    """Without the intervals."""
    line = next(line for line in output.splitlines() if line.startswith(label))
    return re.sub(r"\[.*?\]", "", line).split()[len(label.split()) :]


def result(problem, verdict="correct", speedup=1.0, ranked=True, **fields):
    """An input for the code that writes and scores results."""
    if verdict == "correct":
        ms = 2 / speedup
        timing = Timing(
            samples_ms=[ms - 0.1, ms + 0.1], calls_per_window=1, median_ms=ms, p10_ms=ms, p90_ms=ms
        )
        speeds = {"baseline_fp32_ms": 2, "speedup_vs_fp32": speedup, "speedup_vs_default": speedup}
        speeds |= {"runtime_ms": ms, "baseline_default_ms": 2, "timing": timing, "ranked": ranked}
        fields = speeds | {"ranked_ms": ms} | fields
    built = verdict not in ("compile_error", "invalid", "compiled")
    defaults = {"message": "Why.", "source": "a.py", "hardware": "H100" if built else None}
    key = problem_key(problem)
    return Result(
        verdict=Verdict(verdict),
        problem=problem_number(key),
        problem_key=key,
        size="full",
        **defaults | fields,
    )


def graded(results):
    keys = [each.problem_key for each in results]
    return [
        Graded(i, BUILT_IN.get(key, NamedProblem(key)), keys[:i].count(key), each, "graded")
        for i, (key, each) in enumerate(zip(keys, results, strict=True))
    ]
