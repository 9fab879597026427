"""The baseline of the speed benchmarks: each script in a fresh benchmarks.stock_process."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

from kerneljudge.extract import NoScript, extract_script
from kerneljudge.settings import Settings
from kerneljudge.text import decode_text
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import find_devices

REPOSITORY = Path(__file__).resolve().parents[1]
RESPONSES = next(
    (folder for root in (REPOSITORY.parent, REPOSITORY) if (folder := root / "shared/responses").is_dir()),
    REPOSITORY.parent / "shared/responses",
)


@dataclass(frozen=True)
class StockRun:
    seconds: float
    """The whole process."""
    outcome: str = "crashed"
    build_seconds: float = 0
    """Inside load_inline."""
    device_seconds: float = 0
    """Checking and timing."""
    event_ms: float | None = None
    """The median call, by CUDA events."""


def run_stock(script: str, *grading: str | int | Path, timeout: float = 900) -> StockRun:
    """With no further arguments it only builds. Like the procedure that it copies, it uses no sandbox."""
    toolchain = find_toolchain(Settings())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "script.py").write_text(script)
        for link, library in toolchain.link_names().items():
            (folder / link).symlink_to(library)
        env = os.environ | toolchain.env | {"LIBRARY_PATH": name}
        first = {"PYTHONPATH": str(REPOSITORY), "LD_LIBRARY_PATH": toolchain.env.get("LD_LIBRARY_PATH")}
        for variable, path in first.items():
            env[variable] = os.pathsep.join(filter(None, (path, os.environ.get(variable))))
        env |= {"TORCH_EXTENSIONS_DIR": name, "TORCH_CUDA_ARCH_LIST": f"{find_devices()[0].arch}+PTX"}
        command = [sys.executable, "-P", "-m", "benchmarks.stock_process", *map(str, grading)]
        started = time.monotonic()
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=timeout)
        seconds = time.monotonic() - started
        report = json.loads(path.read_text()) if (path := folder / "report.json").exists() else {}
    return StockRun(seconds, **report)


def read_script(path: Path) -> str:
    return extract_script(decode_text(path.read_bytes()))


def read_scripts(folder: Path) -> dict[str, str]:
    scripts = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".py", ".txt"):
            with contextlib.suppress(NoScript):
                scripts[str(path.relative_to(folder))] = read_script(path)
    if not scripts:
        sys.exit(f"{folder} holds no script.")
    return scripts


def unseen(script: str) -> str:
    """The same script with a comment in its C++ that no cache has met."""
    return script.replace("#include", f"/* {uuid.uuid4().hex} */ #include", 1)


def print_ratio(measure: str, stock: float, ours: float, target: float) -> None:
    verdict = "met" if stock / ours >= target else "MISSED"
    print(
        f"{measure}: stock {stock:.2f} s, ours {ours:.2f} s, "
        f"{stock / ours:.1f}x (target {target}x: {verdict})",
        flush=True,
    )
