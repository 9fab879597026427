"""What the largest requests, valid or not, cost the API: CPU time, memory, and the wait of others.

python -m benchmarks.large_requests [NAME ...]
"""

import contextlib
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from tests.service.harness import Server

MIB = 1 << 20
MEMORY_CAP = 3 << 30
ITEM = '{"problem":2,"code":""'
FORM = "/submit"


def _batch(items: str) -> tuple[str, str]:
    return "/v1/batches", f'{{"items":[{items}]}}'


def _valid(line: str, extra: str = "") -> tuple[str, str]:
    code = line * (6500 // len(json.dumps(line, ensure_ascii=False).encode()[1:-1]))
    code = json.dumps(code, ensure_ascii=False)[1:]
    return _batch(",".join(f'{{"problem":2,"code":"{number}{code}{extra}}}' for number in range(10_000)))


def _fields(count: int) -> str:
    return "".join(f',"{number}":0' for number in range(count))


REQUESTS: dict[str, Callable[[], tuple[str, str]]] = {
    "valid": lambda: _valid("    c[i] += a[i] * b[i];\n"),
    "valid, with emoji": lambda: _valid("    c[i] += a[i] * b[i]; // \N{ROCKET}\n"),
    "valid, all escapes": lambda: _valid('"\n', ',"metadata":{"a":[' + "{}," * 19 + "{}]}"),
    "22 million items": lambda: _batch("{}," * 22_000_000 + "{}"),
    "10,000 wrong items": lambda: _batch(",".join([ITEM + _fields(40) + "}"] * 10_000)),
    "2 million fields": lambda: _batch(ITEM + _fields(2_000_000) + "}"),
    "400,000 fields": lambda: _batch(ITEM + _fields(400_000) + "}"),
    "tiny metadata": lambda: _batch(",".join([ITEM + ',"metadata":{"a":[' + "[]," * 2100 + "0]}}"] * 10_000)),
    "empty strings": lambda: _batch('""' * 31 * MIB),
    "long numbers": lambda: _batch(",".join(["9" * 4300] * 15_000)),
    "one long code": lambda: _batch('{"problem":2,"code":"' + "\\ud800" * 10 * MIB + '"}'),
    "one long name": lambda: _batch(ITEM + ',"' + "a" * 63 * MIB + '":0}'),
    "kernelgym tasks": lambda: ("/kernelgym/evaluate/batch", '{"tasks":[' + "{}," * MIB + "{}]}"),
    "form of fields": lambda: (FORM, "a&" * 2 * MIB),
    "form of separators": lambda: (FORM, "&" * 4 * MIB),
    "form of escapes": lambda: (FORM, "code=" + "%0A" * MIB),
}


def measure(home: Path, path: str, body: bytes) -> str:
    kind = "application/x-www-form-urlencoded" if path == FORM else "application/json"
    with Server(home, home, "--no-workers", device=None) as server, ThreadPoolExecutor(1) as pool:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        api = psutil.Process(server.process.pid)
        started, slowest = sum(api.cpu_times()[:2]), 0.0
        options = {"headers": {"Content-Type": kind}, "timeout": 60, "trust_env": False}
        post = pool.submit(httpx.post, server.url + path, content=body, **options)
        while not post.done():
            slowest = max(slowest, server.http.get("/healthz").elapsed.total_seconds())
            time.sleep(0.05)
        seconds = sum(api.cpu_times()[:2]) - started
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) >> 10
        answer = "none" if post.exception() else post.result().status_code
        return f"{len(body) / MIB:6.0f}{answer:>8}{seconds:9.2f}{peak:10}{slowest:10.2f}"


def main() -> None:
    print(f"{'request':22}{'MiB':>6}{'status':>8}{'CPU s':>9}{'peak MiB':>10}{'/healthz':>10}")
    for name in sys.argv[1:] or REQUESTS:
        path, body = REQUESTS[name]()
        with tempfile.TemporaryDirectory() as home, contextlib.redirect_stdout(None):
            row = measure(Path(home), path, body.encode())
        print(f"{name:22}{row}", flush=True)


if __name__ == "__main__":
    main()
