"""Asks CUDA's driver what it sees, in a process of its own, so that the asker never initialises CUDA.

It runs by its path, also in a sandbox, and imports only the standard library.
"""

import ctypes
import json
import subprocess
import sys
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

SECONDS = 120
COMMAND = (sys.executable, "-I", "-S", __file__)
WITH_CONTEXT = "--context"
"""Also opens a context on the first GPU, as a runner does."""


@dataclass
class CudaView:
    major: int | None = None
    """The newest major version of CUDA that the driver runs."""
    uuids: list[str] = field(default_factory=list)
    """In CUDA's order. A MIG instance has its card's."""
    error: str | None = None

    @classmethod
    def read(cls, output: str) -> "CudaView":
        last_line = output.strip().rpartition("\n")[2]
        try:
            return cls(**json.loads(last_line))
        except (ValueError, TypeError):
            return cls(error=last_line or "its driver crashed")


def ask_cuda(env: Mapping[str, str], *flags: str) -> CudaView:
    try:
        done = subprocess.run([*COMMAND, *flags], env=env, capture_output=True, text=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return CudaView(error=f"its driver gave no answer in {SECONDS} s")
    return CudaView.read(done.stdout or done.stderr)


def _look(view: CudaView) -> None:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            name = ctypes.c_char_p()
            driver.cuGetErrorName(status, ctypes.byref(name))
            raise OSError(f"{function} gave {name.value.decode() if name.value else status}")

    number, device, identity = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    call("cuDriverGetVersion", ctypes.byref(number))
    view.major = number.value // 1000
    call("cuInit", 0)
    call("cuDeviceGetCount", ctypes.byref(number))
    for ordinal in range(number.value):
        call("cuDeviceGet", ctypes.byref(device), ordinal)
        call("cuDeviceGetUuid", identity, device)
        view.uuids.append(f"GPU-{uuid.UUID(bytes=identity.raw)}")
    if WITH_CONTEXT in sys.argv:
        call("cuDeviceGet", ctypes.byref(device), 0)
        call("cuDevicePrimaryCtxRetain", ctypes.byref(ctypes.c_void_p()), device)


if __name__ == "__main__":
    seen = CudaView()
    try:
        _look(seen)
    except OSError as error:
        seen.error = str(error)
    print(json.dumps(asdict(seen)))
