"""How much slower the pages are with 100,000 submissions than with 1,000.

    python -m benchmarks.pages [--database sqlite|postgresql] [--large N]

Both servers have 250 problems in four suites. The results are made up, and each goes through the board's own
bookkeeping. Authors grow with the submissions, one for every 20, so that the boards grow too. Both servers
are asked in turn.
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from kerneljudge.result import Result
from problems.named import NamedProblem
from store.database import Database
from store.leaderboard import updates
from store.problems import add_problem, list_problems
from store.results import COPIED
from store.sources import store_sources
from store.submissions import new_id
from store.tables import Submission
from tests.integrations.samples import REFERENCE
from tests.pages.filling import H100, SCRIPT, correct, failed
from tests.service.harness import Server
from tests.service.servers import Postgres

SMALL = 1000
CHUNK = 500
REQUESTS = 100
SUITES = {"level1": range(19, 101), "level2": range(1, 101), "level3": range(1, 51)}
PATHS = (
    "/",
    "/?suite=level2",
    "/problems?q=gemm",
    "/problems/2",
    "/problems/2?unranked=true",
    "/problems/level2/76",
    "/model?name=model-7",
    "/v1/leaderboard?problem=2",
    "/submissions",
)


def add_suites(database: Database) -> list[NamedProblem]:
    with database.transaction() as session:
        for suite, numbers in SUITES.items():
            for number in numbers:
                title, source = f"Gemm Add ReLU {number}", f"{REFERENCE}# {suite}/{number}\n"
                add_problem(session, f"{suite}/{number}", source, title=title, file_name=f"{number}_Gemm.py")
        return list_problems(session)


def some_result(rng: random.Random, problem: int) -> Result:
    if rng.random() < 0.6:
        return failed(problem=problem)
    return correct(
        rng.lognormvariate(2.5, 0.6),
        problem,
        baseline_ms=rng.gauss(8, 0.05),
        hardware=H100 if rng.random() < 0.9 else "NVIDIA L4",
        precision="fp32" if rng.random() < 0.8 else "tf32",
        ranked=rng.random() < 0.75,
    )


def some_submission(
    rng: random.Random, authors: int, problems: list[NamedProblem], digest: str
) -> tuple[Submission, Result]:
    number = 2 if rng.random() < 0.3 else rng.randint(1, 18)
    result = some_result(rng, number)
    problem = rng.choice(problems[18:]) if rng.random() < 0.6 else problems[number - 1]
    columns = result.model_dump(include=COPIED | {"size"})
    columns |= {
        "problem_key": problem.key,
        "reference_digest": problem.sha256,
        "problem_id": problem.id,
    }
    names = {"author": f"author-{rng.randrange(authors)}", "model": f"model-{rng.randrange(40)}"}
    return Submission(id=new_id(), status="done", source_digest=digest, **names, **columns), result


def fill(database: Database, count: int) -> None:
    rng, problems = random.Random(0), add_suites(database)
    for start in range(0, count, CHUNK):
        with database.transaction() as session:
            digest = store_sources(session, [SCRIPT])[SCRIPT]
            made = [
                some_submission(rng, count // 20, problems, digest) for _ in range(min(CHUNK, count - start))
            ]
            session.add_all(submission for submission, _ in made)
            session.flush()
            for submission, result in made:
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


def measure(kind: str, large: int) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--database", choices=("sqlite", "postgresql"), help="default: both")
    parser.add_argument("--large", type=int, default=100_000)
    options = parser.parse_args()
    kinds = [options.database] if options.database else ["sqlite", "postgresql"]
    for kind in kinds:
        measure(kind, options.large)


if __name__ == "__main__":
    main()
