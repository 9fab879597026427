"""The service under load, with grading that takes no time.

    python -m benchmarks.load [--backend embedded|team] [--submissions 10000]

`team` starts its own Redis and PostgreSQL. Exits with 1 after any failed request or lost submission.
"""

import argparse
import asyncio
import contextlib
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from sqlalchemy import func, select

from store.database import Database
from store.tables import StoredResult
from tests.service.harness import REPOSITORY, Command, Server, eventually
from tests.service.servers import Postgres, Redis

SCRIPT = (REPOSITORY / "examples" / "cuda_tiled.py").read_text()


class Connection:
    """One kept-alive connection. 600 httpx clients would take more CPU than the server that they measure."""

    def __init__(self, url: str, key: str, statuses: Counter[int]) -> None:
        self._port, self._key, self._statuses = urlsplit(url).port, key, statuses

    async def __aenter__(self) -> "Connection":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def request(self, method: str, path: str, body: object = None) -> dict:
        data = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self._key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
        )
        self._writer.write(head.encode() + data)
        answer = (await self._reader.readuntil(b"\r\n\r\n")).decode().lower()
        status = int(answer.split()[1])
        self._statuses[status] += 1
        content = await self._reader.readexactly(int(answer.split("content-length:")[1].split()[0]))
        return json.loads(content) if status < 300 else {}


@contextlib.contextmanager
def api(backend: str) -> Iterator[Server]:
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = {"KERNELJUDGE_RATE_PER_MINUTE": "1000000"}
        if backend == "team":
            env["KERNELJUDGE_DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
            env["KERNELJUDGE_BROKER_URL"] = stack.enter_context(Redis()).url
        yield stack.enter_context(Server(home, home / "cache", "--no-workers", env=env))


@contextlib.contextmanager
def instant_workers(server: Server, pairs: int = 1) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for role in ["build", "run"] * pairs:
            argv = [sys.executable, "-m", "benchmarks.load_worker", role]
            stack.enter_context(Command(argv, server.env, REPOSITORY))
        eventually(lambda: len(server.http.get("/v1/workers").json()["workers"]) == 2 * pairs)
        yield


def latency(server: Server, rounds: int = 50) -> dict[str, float]:
    """From the POST to the verdict, on an idle service."""
    times = []
    for number in range(rounds):
        time.sleep(0.05)
        started = time.perf_counter()
        server.wait(server.submit(f"{SCRIPT}# latency {number}"))
        times.append(1000 * (time.perf_counter() - started))
    return {
        "median_ms": round(statistics.median(times), 1),
        "p90_ms": round(sorted(times)[rounds * 9 // 10], 1),
    }


def throughput(server: Server, jobs: int) -> dict[str, float]:
    """One batch, so that the API does not compete with the workers for the cores."""
    items = [{"problem": 1 + number % 18, "code": f"{SCRIPT}# batch {number}"} for number in range(jobs)]
    started = time.perf_counter()
    path = (
        "/v1/batches/"
        + server.http.post("/v1/batches", json={"items": items}).raise_for_status().json()["id"]
    )
    accepted = time.perf_counter()
    progress = {"wait": 30, "limit": 0, "scores": False}
    eventually(lambda: server.http.get(path, params=progress).json()["status"] == "done", 3600)
    rate = jobs / (time.perf_counter() - accepted)
    return {"jobs": jobs, "accepted_in_s": round(accepted - started, 2), "jobs_per_s": round(rate, 1)}


async def crowd(server: Server, submissions: int, clients: int, polls: int) -> dict[str, object]:
    statuses: Counter[int] = Counter()
    keys = [server.create_key(f"client {number}") for number in range(clients)]
    never = [server.submit(SCRIPT, gpu="absent") for _ in range(polls)]
    numbers = iter(range(submissions))
    accepted: list[str] = []
    memory: list[int] = []
    process = psutil.Process(server.process.pid)

    async def hold_open(submission_id: str) -> None:
        async with Connection(server.url, keys[0], statuses) as connection:
            while True:
                await connection.request("GET", f"/v1/submissions/{submission_id}?wait=30")

    async def post(key: str) -> None:
        async with Connection(server.url, key, statuses) as connection:
            for number in numbers:
                body = {"problem": 1 + number % 18, "code": f"{SCRIPT}# crowd {number}"}
                if answer := await connection.request("POST", "/v1/submissions", body):
                    accepted.append(answer["id"])
                if (number + 1) % max(1, submissions // 10) == 0:
                    memory.append(process.memory_info().rss >> 20)

    async def collect(ids: list[str]) -> int:
        async with Connection(server.url, keys[0], statuses) as connection:
            views = [await connection.request("GET", f"/v1/submissions/{one}?wait=60") for one in ids]
        return sum(view.get("status") == "done" for view in views)

    holders = [asyncio.create_task(hold_open(submission_id)) for submission_id in never]
    started = time.perf_counter()
    await asyncio.gather(*map(post, keys))
    posting = time.perf_counter() - started
    done = sum(await asyncio.gather(*(collect(accepted[start::clients]) for start in range(clients))))
    still_open = sum(holder.cancel() for holder in holders)
    return {
        "accepted": len(accepted),
        "done": done,
        "long_polls_open": still_open,
        "statuses": dict(statuses),
        "posts_per_s": round(submissions / posting, 1),
        "api_memory_mb_by_tenth": memory,
        "api_memory_mb_at_end": process.memory_info().rss >> 20,
    }


def stored_results(server: Server) -> tuple[int, int]:
    """How many results there are, and for how many submissions."""
    with contextlib.closing(Database(server.settings)) as database, database.session() as session:
        counts = select(func.count(), func.count(StoredResult.submission_seq.distinct()))
        return tuple(session.execute(counts).one())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", choices=["embedded", "team"], default="embedded")
    parser.add_argument("--submissions", type=int, default=10_000)
    parser.add_argument("--clients", type=int, default=100)
    parser.add_argument("--polls", type=int, default=500)
    parser.add_argument("--batch", type=int, default=2000, help="jobs in the test of throughput")
    parser.add_argument("--workers", type=int, default=1, help="pairs of a build and a run worker")
    parser.add_argument("--run-seconds", type=float, default=1, help="how long a real job holds a GPU")
    options = parser.parse_args()

    # The harness prints each process's log as it ends.
    with (
        contextlib.redirect_stdout(None),
        api(options.backend) as server,
        instant_workers(server, options.workers),
    ):
        report = {"backend": options.backend, "cores": psutil.cpu_count(), "latency": latency(server)}
        report["throughput"] = throughput(server, options.batch)
        report["gpus_fed"] = int(report["throughput"]["jobs_per_s"] * options.run_seconds)
        before, _ = stored_results(server)
        load = report["load"] = asyncio.run(
            crowd(server, options.submissions, options.clients, options.polls)
        )
        results, graded = stored_results(server)
    print(json.dumps(report, indent=2))
    complete = load["done"] == options.submissions == results - before and results == graded
    steady = max(load["statuses"]) < 300 and load["long_polls_open"] == options.polls
    return 0 if complete and steady else 1


if __name__ == "__main__":
    sys.exit(main())
