"""What an ended runner left behind: the phase that it was in, where it crashed, and what its script printed.

The script could have written any of it.
"""

import re
from pathlib import Path
from typing import get_args

from kerneljudge.result_fields import Phase
from worker.extension import SCRIPT_FILE
from worker.ipc import runner_files
from worker.sandbox import read_untrusted

_CRASH_DUMP = "Fatal Python error: "
_FRAME = re.compile(rf'^  File ".*/{re.escape(SCRIPT_FILE)}", line ([1-9]\d{{0,6}}) in ', re.MULTILINE)
_PRINTED_CHARACTERS = 2000


def last_phase(folder: Path) -> Phase | None:
    try:
        written = read_untrusted(folder / runner_files.PHASE, 100)
    except OSError:
        return None
    return next((phase for phase in get_args(Phase) if phase.encode() == written), None)


def crash_line(output: str) -> int | None:
    """The script's innermost line in faulthandler's dump, of the thread that crashed if that has one."""
    _, found, dump = output.rpartition(_CRASH_DUMP)
    frame = found and (_FRAME.search(dump.partition("Current thread")[2]) or _FRAME.search(dump))
    return int(frame[1]) if frame else None


def printed(output: str) -> str | None:
    """Its start and its end, without the runner's own last words."""
    ours = max(output.rfind(_CRASH_DUMP), output.rfind(runner_files.TRACEBACK_FOLLOWS))
    text, half = (output[:ours] if ours >= 0 else output).rstrip(), _PRINTED_CHARACTERS // 2
    return (text if len(text) <= _PRINTED_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}") or None
