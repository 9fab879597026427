"""Untrusted side: runs a script, with no GPU, only to learn which extensions it asks for."""

import json
import os
from pathlib import Path
from typing import Any, NoReturn

import torch

from worker.build.sandboxed.absent_gpu import answer_for_gpu
from worker.extension import MAX_EXTENSIONS, SCRIPT_FILE, ExtensionSpec
from worker.model.extensions import BuildFailed, intercept
from worker.model.script import load_script


class _Report:
    def __init__(self) -> None:
        self._path = Path("report.json").absolute()
        self.missing: list[ExtensionSpec] = []

    def send(self, **findings: Any) -> NoReturn:
        """Ends the process, because an exception could be caught by the script."""
        self._path.write_text(json.dumps({"missing": [spec.to_json() for spec in self.missing], **findings}))
        os._exit(0)

    def stop(self, *args: Any, **kwargs: Any) -> NoReturn:
        """From here on the script would behave otherwise than in the run stage."""
        self.send()

    def note(self, spec: ExtensionSpec) -> "_Unloaded":
        if spec not in self.missing:
            self.missing.append(spec)
        if len(self.missing) > MAX_EXTENSIONS:
            self.stop()
        return _Unloaded(self)


class _Unloaded:
    """Stands for an extension. The script may keep its functions, and calling one ends the trace."""

    def __init__(self, report: _Report) -> None:
        self._stop = report.stop

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._stop


def trace() -> None:
    report = _Report()
    intercept(Path.cwd(), report.note, lambda *_: _Unloaded(report))
    if arch := os.environ.pop("KERNELJUDGE_ARCH"):
        answer_for_gpu(arch)
        torch.cuda._lazy_init = report.stop
    try:
        script = load_script(Path(SCRIPT_FILE).absolute())
        if not hasattr(script, "ModelNew"):
            report.send(no_model=True)
        script.ModelNew()
    except BuildFailed as error:
        report.send(uncaught=error.digest)
    except BaseException:
        report.send()
    report.send()
