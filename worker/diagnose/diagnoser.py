"""Chooses the tool for a result, runs it within its time, and says what came of it."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from common.cancellation import raise_if_cancelled
from common.settings import Settings
from kerneljudge.diagnosis import Diagnosis, Finding
from kerneljudge.result import Result, Verdict
from problems import Problem
from worker.build.bundle import Bundle
from worker.diagnose import profiler, sanitizer
from worker.diagnose.kernels import own_kernels_pattern
from worker.diagnose.target_files import Target
from worker.diagnose.tool_run import Command, Subject, ToolRun
from worker.diagnose.tools import ALLOW_COUNTERS, PROFILER, SANITIZER, Tool, find_tool, not_found
from worker.hardware.devices import Device
from worker.ipc.description import Description
from worker.sandbox import Launcher, SandboxFailed

logger = logging.getLogger(__name__)

DIAGNOSED = (Verdict.CORRECT, Verdict.WRONG_ANSWER, Verdict.RUNTIME_ERROR)
_SECONDS = {"memcheck": 30.0, "racecheck": 8.0, "profile": 60.0}
"""From the call of forward on. A race shows early or not at all, and checking a large call takes hours."""
_LOOK_SECONDS = 0.1
_LOOKS_FOR: dict[sanitizer.Check, str] = {
    "memcheck": "bad memory access",
    "racecheck": "race in shared memory",
}


class Diagnoser:
    """Only `interrupt` may be called from another thread."""

    def __init__(self, settings: Settings, device: Device, launcher: Launcher) -> None:
        self._settings = settings
        self._device = device
        self._launcher = launcher
        self._interrupted = threading.Event()

    def diagnose(
        self, result: Result, problem: Problem, description: Description, bundle: Bundle
    ) -> Diagnosis:
        name = PROFILER if result.verdict is Verdict.CORRECT else SANITIZER
        if self._device.kind != "cuda":
            return Diagnosis(
                tool=name, unavailable=True, note=f"{name} needs a GPU, and this ran on the CPU."
            )
        if not (own_kernels := own_kernels_pattern(bundle)):
            return Diagnosis(tool=name, note=f"The script has no kernel of its own for {name} to look at.")
        if not (tool := find_tool(self._settings, name)):
            return Diagnosis(tool=name, unavailable=True, note=not_found(name))
        target = _target(result, description)
        subject = Subject(self._settings, self._device, self._launcher, problem, bundle, target)
        began = time.monotonic()
        try:
            found = (self._profile if name == PROFILER else self._sanitize)(subject, tool, own_kernels)
        except Exception as error:  # Whatever happens here, the verdict stands.
            logger.error("A diagnosis failed", exc_info=error)
            found = Diagnosis(tool=name, unavailable=True, note=f"{name} could not be run. The log says why.")
        found.seconds = round(time.monotonic() - began, 2)
        return found

    def interrupt(self) -> None:
        self._interrupted.set()

    def _sanitize(self, subject: Subject, tool: Tool, own_kernels: str) -> Diagnosis:
        def findings(run: ToolRun) -> list[Finding]:
            return sanitizer.read_findings(run.report(), subject.bundle, _input_names(run, subject.target))

        accounts = []
        # In turn: together, each would get half of the GPU's time.
        for check, fault in _LOOKS_FOR.items():
            with self._started(subject, sanitizer.command(tool, check, own_kernels), check) as run:
                self._wait(run, until=findings)
                if found := findings(run):
                    return Diagnosis(tool=SANITIZER, findings=found)
                if trouble := _trouble(run):
                    return Diagnosis(tool=SANITIZER, unavailable=True, note=f"{SANITIZER} failed: {trouble}")
                whole = sanitizer.finished_cleanly(run.report())
                accounts.append(f"no {fault} {'in a whole call' if whole else _until(run)}")
        return Diagnosis(tool=SANITIZER, note=f"{SANITIZER} found {', and '.join(accounts)}.")

    def _profile(self, subject: Subject, tool: Tool, own_kernels: str) -> Diagnosis:
        subject = replace(subject, target=subject.target.model_copy(update={"profiled": True}))
        with self._started(subject, profiler.command(tool, own_kernels), "profile") as run:
            self._wait(run)
            if kernels := profiler.read_kernels(run.report(), subject.bundle):
                return Diagnosis(tool=PROFILER, kernels=kernels)
            if "ERR_NVGPUCTRPERM" in run.report():
                return Diagnosis(tool=PROFILER, unavailable=True, note=ALLOW_COUNTERS)
            if trouble := _trouble(run):
                return Diagnosis(tool=PROFILER, unavailable=True, note=f"{PROFILER} failed: {trouble}")
            return Diagnosis(
                tool=PROFILER, note=f"{PROFILER} measured no kernel of the script's {_until(run)}."
            )

    @contextlib.contextmanager
    def _started(self, subject: Subject, command: Command, kind: str) -> Iterator[ToolRun]:
        with contextlib.closing(ToolRun(subject, command, _SECONDS[kind])) as run:
            yield run

    def _wait(self, run: ToolRun, until: Callable[[ToolRun], object] = lambda run: False) -> None:
        while run.goes_on() and not until(run):
            raise_if_cancelled()
            if self._interrupted.wait(_LOOK_SECONDS):
                raise SandboxFailed("The worker is stopping.")


def _target(result: Result, description: Description) -> Target:
    """On the kind of inputs that went wrong. A reference's own are the ones that it is sure to allow."""
    name = result.mismatch.trial if result.mismatch else None
    trials = (each.values for each in description.trials if each.values.trial == name)
    values = next(trials, description.trials[0].values)
    values = values.model_copy(update={"signed": values.signed or values.trial == "normal"})
    return Target(signature=description.signature, recipe=description.recipe, values=values)


def _input_names(run: ToolRun, target: Target) -> dict[int, str]:
    addresses = map(int, re.findall(r"\d{1,20}", run.input_addresses()))
    return {address: spec.name for address, spec in zip(addresses, target.signature.inputs, strict=False)}


def _trouble(run: ToolRun) -> str | None:
    """The tool's first complaint that is not about the script."""
    complaints = re.findall(
        r"^(?:==ERROR==|=+ (?:Internal Sanitizer )?Error:) (.{1,200})", run.report(), re.M
    )
    return next(
        (each for each in complaints if not re.search("application returned|didn't termin", each)), None
    )


def _until(run: ToolRun) -> str:
    if run.out_of_time:
        return f"in the first {run.seconds:g} s of a call" if run.input_addresses() else "while it loaded"
    return "before the script ended"
