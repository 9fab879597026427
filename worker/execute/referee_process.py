"""The worker's handle on a referee."""

import socket
import subprocess
import sys

from kerneljudge.settings import Settings
from worker.hardware.cores import timing_cores, usable_cores
from worker.hardware.devices import Device
from worker.ipc.channel import Channel, packet_pair
from worker.ipc.quiet import QUIET_FILE
from worker.linux import prefer_cpus
from worker.referee.protocol import Fault, RunReport, RunRequest
from worker.sandbox.system import bare_environment

_HUNG_SECONDS = 900
_MOST_TIMEOUTS_IN_A_RUN = 1000


def visible_devices(device: Device) -> dict[str, str]:
    return {"CUDA_VISIBLE_DEVICES": device.uuid if device.kind == "cuda" else ""}


class RefereeProcess:
    def __init__(self, settings: Settings, device: Device) -> None:
        line, referees_end = packet_pair()
        arguments = referees_end.fileno(), (settings.cache / QUIET_FILE).absolute()
        with referees_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "worker.referee.main", *map(str, arguments)],
                pass_fds=[referees_end.fileno()],
                env=bare_environment() | visible_devices(device),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                process_group=0,
            )
        self._channel = Channel(line)
        if device.kind == "cuda":
            prefer_cpus(timing_cores(device, usable_cores()).referee, self._process.pid)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def judge(self, request: RunRequest, runner: socket.socket) -> RunReport:
        try:
            with runner:
                self._channel.send(request.model_dump_json().encode(), [runner.fileno()])
            answer = self._channel.receive(_HUNG_SECONDS + _MOST_TIMEOUTS_IN_A_RUN * request.call_seconds)
        except TimeoutError:
            return _fault("the referee stopped answering")
        except OSError:
            answer = b""
        return RunReport.model_validate_json(answer) if answer else _fault("the referee died")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._channel.line.close()


def _fault(cause: str) -> RunReport:
    return RunReport(outcome=Fault(cause=cause))
