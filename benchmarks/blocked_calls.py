"""What blocked calls of /kernelgym/evaluate cost a server that has no workers to end them.

python -m benchmarks.blocked_calls [CALLS]
"""

import json
import resource
import socket
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.integrations.samples import DECOY, REFERENCE
from tests.service.harness import Server, eventually

SETTLE_SECONDS = 5


def _post(server: Server, task_id: str) -> socket.socket:
    """Sends the request, and leaves its answer unread."""
    body = json.dumps({"task_id": task_id, "reference_code": REFERENCE, "kernel_code": DECOY})
    connection = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    connection.sendall(f"POST /kernelgym/evaluate HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
    return connection


def _report(server: Server, calls: int) -> None:
    process = psutil.Process(server.process.pid)
    core = process.cpu_percent(SETTLE_SECONDS)
    times = [server.http.get("/kernelgym/health").elapsed.total_seconds() for _ in range(20)]
    print(
        f"{calls:5} blocked: {process.num_threads()} threads, {process.memory_info().rss >> 20} MiB, "
        f"{core:.0f}% of a core, /health in {1000 * statistics.median(times):.1f} ms"
    )


def main(calls: int) -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = Server(home, home / "cache", "--no-workers").start()
        stack.callback(server.stop)
        _report(server, 0)
        started = time.monotonic()
        connections = [stack.enter_context(_post(server, f"task {number}")) for number in range(calls)]
        eventually(lambda: server.http.get("/v1/workers").json()["waiting_to_build"] == calls)
        print(f"Accepted in {time.monotonic() - started:.1f} s.")
        _report(server, calls)
        for number in range(calls):
            server.http.delete(f"/kernelgym/tasks/task {number}").raise_for_status()
        answered = sum(connection.recv(12) == b"HTTP/1.1 200" for connection in connections)
        print(f"Once their tasks were cancelled, {answered} of {calls} were answered with 200.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
