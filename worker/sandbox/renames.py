"""Landlock's first ABI refuses every rename across folders. The caches of Triton and others make them."""

import errno
import os
import shutil
import uuid
from typing import Any

_rename = os.rename


def rename_by_copying() -> None:
    """Affects only this interpreter and its forks."""
    os.rename = os.replace = _rename_or_copy


def _rename_or_copy(src: Any, dst: Any, **folders: int | None) -> None:
    try:
        _rename(src, dst, **folders)
    except OSError as error:
        if error.errno != errno.EXDEV or folders:
            raise
        # The last step stays within one folder, so a reader still sees all or nothing.
        draft = os.path.join(os.path.dirname(os.fsdecode(dst)), uuid.uuid4().hex)
        if os.path.isdir(src):
            shutil.copytree(src, draft, symlinks=True)
            _rename(draft, dst)
            shutil.rmtree(src)
        else:
            shutil.copyfile(src, draft, follow_symlinks=False)
            _rename(draft, dst)
            os.unlink(src)
