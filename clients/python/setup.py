"""Builds kerneljudge-client from the repository's own source."""

import shutil
from pathlib import Path

from setuptools import setup

# Files and folders of kerneljudge/. They run on Python 3.10, and import only each other, httpx and pydantic.
PARTS = (
    "__init__.py",
    "client",
    "diagnosis.py",
    "errors.py",
    "feedback.py",
    "integrations",
    "json_size.py",
    "messages.py",
    "py.typed",
    "problem_keys.py",
    "request.py",
    "result.py",
    "result_fields.py",
    "version.py",
    "wire.py",
)

here = Path(__file__).resolve().parent
# A source distribution already holds its copies.
if not (here / "PKG-INFO").exists():
    repository, package = here.parents[1], here / "kerneljudge"
    for stale in (package, here / "build"):
        shutil.rmtree(stale, ignore_errors=True)
    package.mkdir()
    for part in PARTS:
        source = repository / "kerneljudge" / part
        (shutil.copytree if source.is_dir() else shutil.copy)(source, package / part)
    shutil.copy(repository / "LICENSE", here)

setup()
