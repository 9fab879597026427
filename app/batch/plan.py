"""Where a command grades, and with which options."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

from app.batch.engine import Backend, Engine, GradingSetup
from app.batch.journal import Journal
from app.batch.local import LocalBackend, setup_here
from app.batch.remote import connect, setup_on
from app.batch.saved_failures import SavedFailures
from app.batch.terminal import remark
from app.errors import UsageError
from kerneljudge.request import DeviceKind, GradeRequest, Size
from kerneljudge.wire import Submitter


@dataclass(frozen=True)
class GradingPlan:
    options: GradeRequest
    """A request whose problem and code are ignored."""
    setup: GradingSetup
    server: str | None
    submitter: Submitter

    @classmethod
    def find(
        cls,
        options: GradeRequest,
        size: Size | None,
        device: DeviceKind | None,
        server: str | None,
        submitter: Submitter,
    ) -> Self:
        """Settles the device and the size, and says what the times will be from."""
        if server is None and (named := submitter.model_dump(exclude_defaults=True)):
            raise UsageError(f"--{next(iter(named))} has a meaning only with --server.")
        setup = setup_here(device) if server is None else setup_on(server, device, submitter.gpu)
        on_cpu = setup.device == "cpu"
        if on_cpu and device is None:
            where = "The server" if server else "This machine"
            remark(
                f"{where} has no GPU: C++ and torch run on its CPU, and CUDA code is compiled but not run."
            )
        default = " (the default on a CPU; see --size)" if on_cpu and not size else ""
        size = size or ("small" if on_cpu else "full")
        remark(f"Grading on {' and '.join(setup.hardware)}, with built-in problems at size {size}{default}.")
        return cls(
            options.model_copy(update={"size": size, "device": setup.device}), setup, server, submitter
        )

    def engine(
        self,
        stack: ExitStack,
        journal: Journal,
        announce_batches: bool = False,
        failures: SavedFailures | None = None,
    ) -> Engine:
        backend: Backend
        if self.server is None:
            backend = LocalBackend(stack, self.setup.device, failures)
        else:
            backend = stack.enter_context(connect(self.server, self.submitter, journal, announce_batches))
        return Engine(backend, journal, self.options, self.setup, failures)
