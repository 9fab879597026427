"""What `kerneljudge grade --out` spends outside grading, at 10,000 and 100,000 rows. Linear growth gives 10.

    python -m benchmarks.batch_scale [--rows 10000 100000] [--format jsonl|csv|json] [--references N]

Every row is a different response of about 3 KB. The real command runs twice a size: from nothing, then
resuming. So that only its own work is measured, the grader is replaced by one that hands back, at once, a
result that was really graded at the start. The time to the first result is measured with the real grader.
With --references, the rows carry that many references of 10 KB, each row another than the one before.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from kerneljudge import GradeRequest, Result
from problems import get_matmul

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "cpu_tiled.py"
REAL = [sys.executable, "-P", "-m", "app.cli.main"]
FLAGS = ["--device", "cpu", "--json"]


def carried(number: int, references: int) -> dict[str, object]:
    if not references:
        return {"problem_id": 2}
    inputs = "def get_inputs():\n    return [torch.rand(64, 64), torch.rand(64, 64)]\n"
    rest = f"def get_init_inputs():\n    return []\n# {number % references}\n" + "# padding\n" * 1000
    return {"reference": f"{get_matmul(2).reference_script()}\n{inputs}{rest}"}


def write_rows(path: Path, count: int, references: int) -> None:
    script, reasoning = EXAMPLE.read_text(), "Let me think about the tiles.\n" * 40
    rows = (
        {
            **carried(number, references),
            "response": f"<think>{reasoning}</think>\n```python\n{script}# {number}\n```",
        }
        for number in range(count)
    )
    with path.open("w") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, [*carried(0, references), "response"])
            writer.writeheader()
            writer.writerows(rows)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            file.writelines(("," if n else "[") + json.dumps(row) for n, row in enumerate(rows))
            file.write("]")


def first_result(table: Path) -> tuple[float, bytes]:
    started = time.monotonic()
    command = [*REAL, "grade", str(table), "--fresh", *FLAGS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        assert run.stdout
        line, seconds = run.stdout.readline(), time.monotonic() - started
        run.terminate()
        run.stdout.read()
    assert json.loads(line)["verdict"] == "correct", line
    return seconds, line


def spent(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the command."""
    command = [sys.executable, "-m", "benchmarks.batch_scale", "--child", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run_child(result_file: str, *arguments: str) -> None:
    from app.cli.main import main

    def submit(request: GradeRequest, keep_failure: None) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(result)
        return future

    result = Result.model_validate_json(Path(result_file).read_bytes())
    instant = nullcontext(SimpleNamespace(capacity=8, submit=submit))
    with mock.patch("worker.grader.Grader", return_value=instant):
        sys.argv = ["kerneljudge", *arguments]
        main()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--format", choices=["jsonl", "csv", "json"], default="jsonl")
    parser.add_argument("--references", type=int, default=0)
    options = parser.parse_args()
    figures = []
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as name:
            table, out, result = Path(name, f"rows.{options.format}"), Path(name, "out"), Path(name, "result")
            write_rows(table, rows, options.references)
            first, line = first_result(table)
            result.write_bytes(line)
            grade = (result, "grade", table, "--out", out, *FLAGS)
            size = table.stat().st_size / 2**20
            figures.append((rows, size, first, *spent(*grade), *spent(*grade), *spent(result, "report", out)))
            with (out / "results.jsonl").open("rb") as written:
                assert sum(1 for _ in written) == rows
    labels = ["rows", "input, MiB", "first result, s"]
    labels += [f"{step}, {unit}" for step in ("grade", "resume", "report") for unit in ("CPU s", "peak MiB")]
    for label, small, large in zip(labels, *figures, strict=True):
        print(f"{label:20}{small:10.1f}{large:10.1f}   ratio {large / small:.1f}")


if __name__ == "__main__":
    run_child(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main()
