"""The worker's handle on a referee."""

import socket
import subprocess
import sys

from kerneljudge.settings import Settings
from worker.common.channel import Channel, packet_pair
from worker.common.linux import prefer_cpus
from worker.common.quiet import QUIET_FILE
from worker.cores import timing_cores, usable_cores
from worker.devices import Device
from worker.referee.protocol import Order, Ruling
from worker.sandbox.system import bare_environment

_HUNG_SECONDS = 900
_MOST_TIMEOUTS_IN_A_MATCH = 1000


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

    def judge(self, order: Order, runner: socket.socket) -> Ruling:
        try:
            with runner:
                self._channel.send(order.model_dump_json().encode(), [runner.fileno()])
            answer = self._channel.receive(_HUNG_SECONDS + _MOST_TIMEOUTS_IN_A_MATCH * order.call_seconds)
        except TimeoutError:
            return Ruling(fault="the referee stopped answering")
        except OSError:
            answer = b""
        return Ruling.model_validate_json(answer) if answer else Ruling(fault="the referee died")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._channel.line.close()
