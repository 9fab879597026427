"""Sandboxes set up for compiling."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from common.settings import Settings
from worker.build.toolchain import Toolchain
from worker.hardware.cores import building_cpus, reserved_cpus, usable_cores
from worker.hardware.devices import find_devices
from worker.ipc.quiet import QUIET_FILE
from worker.sandbox import (
    Exit,
    Launcher,
    Limits,
    Policy,
    SandboxFailed,
    read_untrusted,
    scratch_folder,
    warm_launcher,
)
from worker.sandbox.stand_ins import link_names, stand_ins

LINKS_DIR = "links"
"""Where, in a build's folder, the linker looks for -l libraries."""

_LIGHT_PRELOAD = ["worker.build.sandboxed.reading"]
_TRITON_PRELOAD = "worker.build.sandboxed.triton_preload"
_NICE = 15
_SET_UP_SECONDS = 900
_MAX_SET_UP_OUTPUT = 2 << 30

Command = str | Sequence[str | Path]
"""A program with its arguments, or "module:function" to call with torch already imported."""


class SetUpFailed(RuntimeError):
    """A step that involves no submission failed, so the fault is the machine's or ours."""


class MachineLacks(SetUpFailed):
    """A script may fairly ask for a tool or for memory that is not here, so no control can blame it."""


class BuildSandboxes:
    """Starts each launcher only when it is first needed. Thread-safe."""

    def __init__(self, settings: Settings, toolchain: Toolchain, warm: Launcher | None = None) -> None:
        self.settings, self.toolchain = settings, toolchain
        self._shared = warm
        self._own: dict[str, Launcher] = {}
        self._devices, self._cores = find_devices(), usable_cores()
        self._lock = threading.Lock()
        self._closed = False

    def launcher(self, *, warm: bool) -> Launcher:
        """Compilers start from a light one, which is ready at once and forks quickly."""
        if warm:
            return self._launcher("warm", lambda: warm_launcher(self.settings))
        return self._launcher(
            "light", lambda: Launcher(self.settings, _LIGHT_PRELOAD, stand_ins(self.settings.cache))
        )

    def triton_launcher(self) -> Launcher:
        """Apart from the warm one, which would take seconds longer to start."""
        return self._launcher("triton", lambda: warm_launcher(self.settings, _TRITON_PRELOAD))

    def _launcher(self, kind: str, start: Callable[[], Launcher]) -> Launcher:
        with self._lock:
            if self._closed:
                raise SandboxFailed("The builder is closed.")
            if kind == "warm" and self._shared:
                return self._shared
            if kind not in self._own:
                self._own[kind] = start()
            return self._own[kind]

    def policy(self, folder: Path, seconds: float, readable: Sequence[Path] = (), **env: str) -> Policy:
        return Policy(
            folder,
            limits=Limits.of(self.settings, seconds),
            readable=(*self.toolchain.readable, *readable),
            env=self.toolchain.env | env,
            nice=_NICE,
            cpus=building_cpus(self._devices, self._cores, reserved_cpus(self.settings.cache)),
            pauses_for=(self.settings.cache / QUIET_FILE).absolute(),
            library_free=True,  # Or a build could carry one into a runner that has none.
        )

    @contextlib.contextmanager
    def build_dir(self, files: Mapping[str, str | bytes]) -> Iterator["BuildDir"]:
        with scratch_folder(self.settings) as folder:
            build_dir = BuildDir(self, folder)
            build_dir.write(files)
            stood_in = link_names(found) if (found := stand_ins(self.settings.cache)) else {}
            for name, library in (self.toolchain.link_names() | stood_in).items():
                build_dir.link(f"{LINKS_DIR}/{name}", library)
            yield build_dir

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for launcher in self._own.values():
            launcher.close()


@dataclass(frozen=True)
class BuildDir:
    """One scratch folder. Files are written only before any submission's flags have run in it."""

    sandboxes: BuildSandboxes
    folder: Path

    def write(self, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def link(self, name: str, target: Path) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).symlink_to(target)

    def run(self, command: Command, seconds: float, readable: Sequence[Path] = ()) -> Exit:
        # The C locale keeps compilers' messages in the words and quotes that are parsed.
        env = {"LC_ALL": "C", "LIBRARY_PATH": str(self.folder / LINKS_DIR)}
        policy = self.sandboxes.policy(self.folder, seconds, readable, **env)
        if isinstance(command, str):
            return self.sandboxes.launcher(warm=True).start(policy, entry=command).wait()
        return self.sandboxes.launcher(warm=False).start(policy, argv=command).wait()

    def set_up(self, what: str, command: Command, product: str) -> bytes:
        """Runs a command of our own and returns the file that it made."""
        ended = self.run(command, _SET_UP_SECONDS)
        if ended.code != 0:
            cause = f"went past its {ended.limit} limit" if ended.limit else ended.describe()
            lines = ended.output.strip().splitlines()
            detail = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
            raise SetUpFailed(f"{what} {cause}. {detail[:300]}".strip())
        return read_untrusted(self.folder / product, _MAX_SET_UP_OUTPUT)
