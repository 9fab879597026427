"""Imports torch into a fork server with stand-ins in place of the vendor's math libraries."""

import ctypes
import os
from pathlib import Path
from typing import Any
from unittest import mock

from worker.sandbox.vendor_libraries import library_named_in

_open = ctypes.CDLL.__init__


def _open_no_vendor_library(self: ctypes.CDLL, name: Any, *args: Any, **kwargs: Any) -> None:
    _open(self, None if library_named_in(os.path.basename(name or "")) else name, *args, **kwargs)


# The loader takes a library that it already has for any other of that soname, but torch also opens paths.
for file in Path(os.environ.pop("KERNELJUDGE_STAND_INS")).iterdir():
    ctypes.CDLL(str(file))
with mock.patch.object(ctypes.CDLL, "__init__", _open_no_vendor_library):
    import torch  # noqa: F401
