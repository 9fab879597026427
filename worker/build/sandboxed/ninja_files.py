"""Runs in a sandbox: has the installed torch's load_inline write its sources and ninja file, and stops there.

Reads calls.json, a map from folder to arguments, and writes refusals.json, a map from folder to torch's
complaint. No code or flag of a submission runs in this process.
"""

import inspect
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch.utils import cpp_extension


class _Written(Exception):
    pass


def _stop(*args: Any, **kwargs: Any) -> None:
    raise _Written


def write_files() -> None:
    # torch guessed this when the warm interpreter imported it.
    cpp_extension.CUDA_HOME = os.environ.get("CUDA_HOME")
    cpp_extension._run_ninja_build = _stop
    # It would delete, from torch's own folder, a header that some other program precompiled.
    cpp_extension.remove_extension_h_precompiler_headers = lambda: None
    refusals = {}
    for folder, arguments in json.loads(Path("calls.json").read_text()).items():
        os.makedirs(folder, exist_ok=True)
        try:
            os.environ["TORCH_CUDA_ARCH_LIST"] = arguments.pop("arch_list")
            load: Callable[..., Any] = cpp_extension.load_inline
            if arguments.pop("separate_files"):
                load = cpp_extension.load
                arguments = {
                    key: arguments[key] for key in arguments.keys() & inspect.signature(load).parameters
                }
            load(**arguments, build_directory=os.path.abspath(folder))
        except _Written:
            pass
        except Exception as error:
            refusals[folder] = f"{type(error).__name__}: {error}"[:500]
    Path("refusals.json").write_text(json.dumps(refusals))
