"""How much slower the pages are with 100,000 submissions than with 1,000. The target is at most twice.

    python -m benchmarks.pages [--database sqlite|postgresql] [--large N]

The results are made up, and each goes through the board's own bookkeeping. Authors grow with the
submissions, one for every 20, so that the boards grow too. Both servers are asked in turn.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from kerneljudge.result import Result
from kerneljudge.store.database import Database
from kerneljudge.store.leaderboard import updates
from kerneljudge.store.results import COPIED
from kerneljudge.store.sources import store_sources
from kerneljudge.store.submissions import new_id
from kerneljudge.store.tables import Submission
from tests.pages.filling import H100, SCRIPT, correct, failed
from tests.service.harness import Server
from tests.service.servers import Postgres

SMALL = 1000
CHUNK = 500
REQUESTS = 100
TARGET = 2.0
PATHS = ("/", "/problems/2", "/problems/2?unranked=true", "/v1/leaderboard?problem=2", "/submissions")


def some_result(rng: random.Random) -> Result:
    problem = 2 if rng.random() < 0.3 else rng.randint(1, 18)
    if rng.random() < 0.6:
        return failed(problem=problem)
    return correct(
        rng.lognormvariate(2.5, 0.6),
        problem,
        hardware=H100 if rng.random() < 0.9 else "NVIDIA L4",
        precision="fp32" if rng.random() < 0.8 else "tf32",
        ranked=rng.random() < 0.75,
    )


def fill(database: Database, count: int) -> None:
    rng = random.Random(0)
    for start in range(0, count, CHUNK):
        with database.transaction() as session:
            digest = store_sources(session, [SCRIPT])[SCRIPT]
            results = [some_result(rng) for _ in range(min(CHUNK, count - start))]
            submissions = [
                Submission(
                    id=new_id(),
                    status="done",
                    author=f"author-{rng.randrange(count // 20)}",
                    model=f"model-{rng.randrange(40)}",
                    source_digest=digest,
                    problem_key=f"level1/{result.problem}",
                    **result.model_dump(include=COPIED | {"problem", "size"}),
                )
                for result in results
            ]
            session.add_all(submissions)
            session.flush()
            for submission, result in zip(submissions, results, strict=True):
                updates.record(session, submission, result)


def median_ms(servers: list[Server], path: str) -> list[float]:
    times: list[list[float]] = [[] for _ in servers]
    for _ in range(REQUESTS):
        for server, taken in zip(servers, times, strict=True):
            start = time.perf_counter()
            answer = server.http.get(path).raise_for_status()
            taken.append(1000 * (time.perf_counter() - start))
            assert "author-" in answer.text, f"{path} shows no entry"
    return [statistics.median(taken) for taken in times]


def measure(kind: str, large: int) -> bool:
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if kind == "postgresql" else None
        servers = []
        for count in (SMALL, large):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            env = {"KERNELJUDGE_DATABASE_URL": postgres.new_database()} if postgres else {}
            server = Server(home, home / "cache", "--no-workers", env=env)
            with closing(Database(server.settings)) as database:
                database.migrate()
                fill(database, count)
            servers.append(stack.enter_context(server))
        rows = [(path, *median_ms(servers, path)) for path in PATHS]
    print(f"\n{kind:28}{SMALL:>10,}{large:>12,}   ratio")
    for path, few, many in rows:
        print(f"{path:28}{few:7.1f} ms{many:9.1f} ms{many / few:8.2f}", flush=True)
    return all(many <= TARGET * few for _, few, many in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), help="default: both")
    parser.add_argument("--large", type=int, default=100_000)
    options = parser.parse_args()
    kinds = [options.database] if options.database else ["sqlite", "postgresql"]
    met = [measure(kind, options.large) for kind in kinds]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
