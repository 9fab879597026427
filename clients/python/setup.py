"""Builds kerneljudge-client from the repository's kerneljudge/ folder."""

import shutil
from pathlib import Path

from setuptools import setup

here = Path(__file__).resolve().parent
# A source distribution already holds its copies.
if not (here / "PKG-INFO").exists():
    repository, package = here.parents[1], here / "kerneljudge"
    for stale in (package, here / "build"):
        shutil.rmtree(stale, ignore_errors=True)
    shutil.copytree(repository / "kerneljudge", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(repository / "LICENSE", here)

setup()
