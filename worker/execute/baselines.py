"""torch's own times: which of them a result needs, and how long each is kept for a card and toolchain."""

import contextlib
import dataclasses
import math
import time
from dataclasses import dataclass

from pydantic import BaseModel

from common.settings import Settings
from kerneljudge.request import PRECISIONS, Precision
from kerneljudge.result import RULES_VERSION, Timing
from problems import Problem
from worker.build.cache import BuildCache, cache_key
from worker.build.toolchain import find_toolchain
from worker.execute.blame import Runs
from worker.execute.torch_modes import TorchMode, default_mode, quicker_modes
from worker.hardware.devices import Device
from worker.ipc.description import Description
from worker.referee.protocol import Measurement

_HOLDS_SECONDS = 3600
_AGREEMENT = 0.02
_DOUBTFUL_SPEEDUP = 1.5
"""Beyond this, a baseline is measured a second time. Not every kind of load can be seen."""


@dataclass(frozen=True)
class Baselines:
    """In a half dtype, all of them are torch in that dtype."""

    in_class: Timing
    """The fastest mode that itself passes in the result's class."""
    fp32: Timing
    default: Timing
    compiled: Timing | None

    @property
    def disturbed(self) -> bool:
        return any(each.disturbed for each in (self.in_class, self.fp32, self.default))


class _Kept(BaseModel):
    timing: Timing | None
    """None if the mode does not run, or is coarser than `precision`."""
    precision: Precision | None
    checked_at: float
    confirmed: bool = False
    """A second measurement has agreed with it, or replaced it."""


class TorchTimes:
    def __init__(self, settings: Settings, device: Device, runs: Runs) -> None:
        self._device = device
        self._runs = runs
        self._facts = dataclasses.asdict(device), find_toolchain(settings).versions, RULES_VERSION
        self._cache = BuildCache(settings.cache, settings.cache_mb << 20)

    def fp32(self, problem: Problem) -> Timing:
        """Raises BadReference if the problem fails as its own submission."""
        kept = self._current(problem, "fp32") or self._measured(problem, "fp32", "fp32")
        assert kept.timing
        return kept.timing

    def beside(
        self, measured: Measurement, problem: Problem, description: Description, fp32: Timing, compiled: bool
    ) -> Baselines:
        kind, within = self._device.kind, measured.precision
        times: dict[TorchMode, Timing] = {"fp32": fp32}
        if (usual := default_mode(problem, description, kind)) == "fp32" or not (
            default := self._within(problem, usual, "bf16")
        ):
            usual, default = "fp32", fp32
        for mode in dict.fromkeys([usual, *quicker_modes(description, kind, within)]):
            if mode != "fp32" and (timing := self._within(problem, mode, within or "fp32")):
                times[mode] = timing
        fastest = min(times, key=lambda mode: times[mode].median_ms)
        if times[fastest].median_ms > _DOUBTFUL_SPEEDUP * measured.timing.median_ms:
            times[fastest] = self._confirmed(problem, fastest, within or "fp32") or times[fastest]
        return Baselines(
            in_class=min(times.values(), key=lambda each: each.median_ms),
            fp32=times["fp32"],
            default=times.get(usual, default),
            compiled=self._within(problem, "compile", "bf16") if compiled else None,
        )

    def _within(self, problem: Problem, mode: TorchMode, coarsest: Precision) -> Timing | None:
        """Not every reference passes with TF32 or under autocast, or runs under torch.compile."""
        kept, rank = self._current(problem, mode), PRECISIONS.index
        if kept is None or (kept.timing is None and rank(kept.precision or "fp32") < rank(coarsest)):
            kept = self._measured(problem, mode, coarsest)
        return kept.timing if rank(kept.precision or "fp32") <= rank(coarsest) else None

    def _confirmed(self, problem: Problem, mode: TorchMode, coarsest: Precision) -> Timing | None:
        kept = self._read(problem, mode)
        return None if kept and kept.confirmed else self._measured(problem, mode, coarsest).timing

    def _measured(self, problem: Problem, mode: TorchMode, coarsest: Precision) -> _Kept:
        """Returns the one that holds. The old time stays if they agree, so that speedups do not drift."""
        run = self._runs.control(problem) if mode == "fp32" else self._runs.torch(problem, mode, coarsest)
        old = self._read(problem, mode)
        new = _Kept(
            timing=run and run.timing,
            precision=run.precision if run else coarsest,
            checked_at=time.time(),
            confirmed=bool(old and old.timing),
        )
        if new.timing and new.timing.disturbed:
            return kept if (kept := self._current(problem, mode)) and kept.timing else new
        times = [each.timing.median_ms for each in (old, new) if each and each.timing]
        if old and len(times) == 2 and math.isclose(*times, rel_tol=_AGREEMENT):
            new.timing = old.timing
        self._cache.store(self._key(problem, mode), new.model_dump_json().encode())
        return new

    def _current(self, problem: Problem, mode: TorchMode) -> _Kept | None:
        """None if it has to be measured, or measured again."""
        kept = self._read(problem, mode)
        return kept if kept and 0 <= time.time() - kept.checked_at < _HOLDS_SECONDS else None

    def _read(self, problem: Problem, mode: TorchMode) -> _Kept | None:
        with contextlib.suppress(OSError, ValueError):
            if path := self._cache.path(self._key(problem, mode)):
                return _Kept.model_validate_json(path.read_bytes())
        return None

    def _key(self, problem: Problem, mode: TorchMode) -> str:
        return cache_key("baseline", self._facts, problem.digest, mode)
