"""Starts the kerneljudge command, even where PYTHONPATH holds packages that are named like ours."""

import importlib
import os
import signal
import sys
from importlib.machinery import PathFinder
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_PACKAGES = ("app", "common", "problems", "store", "worker")


def _hides_ours(folder: str) -> bool:
    return Path(folder).resolve() != _ROOT and any(PathFinder.find_spec(name, [folder]) for name in _PACKAGES)


def main() -> None:
    if signal.getsignal(signal.SIGINT) == signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback from the midst of an import.
    if hiding := list(filter(_hides_ours, sys.path)):
        # Last and not dropped, since they may hold a dependency too.
        sys.path[:] = [*(folder for folder in sys.path if folder not in hiding), str(_ROOT), *hiding]
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # For child processes.
    importlib.import_module("app.cli.main").main()
