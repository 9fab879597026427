"""`kerneljudge prune` on a large database, beside a client that submits and waits.

    python -m benchmarks.load_prune [--backend embedded|team] [--submissions 1000000] [--old 0.2]

Exits with 1 after any failed request, or if other than the old submissions went.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import func, insert, select, text

from benchmarks.load import SCRIPT, api, instant_workers
from kerneljudge.result import Result, Verdict
from store.database import Database
from store.tables import Batch, Receipt, Source, StoredResult, Submission, utc_now
from tests.service.harness import KERNELJUDGE, Server

BATCH = 1000
ROLLOUTS = 8
RESULT = Result(verdict=Verdict.WRONG_ANSWER, message="Nothing was graded.", problem=None, size="full")


def fill(database: Database, count: int, old: int) -> None:
    """As training leaves it: a script for each rollout, a reference for each eight, and half in batches."""
    data = RESULT.model_dump_json(exclude_defaults=True)
    for start in range(0, count, BATCH):
        sent = utc_now() - timedelta(days=40 if start < old else 1)
        batch = f"{start:015x}b" if start // BATCH % 2 else None
        owner = {"author": "trainer", "private": False, "created_at": sent}
        done = {"status": "done", "finished_at": sent, "verdict": RESULT.verdict, "size": "full"}
        rows = [
            {
                "id": f"{seq:015x}a",
                "source_digest": _digest(seq),
                "reference_digest": _digest(~(seq // ROLLOUTS)),
            }
            | {"seq": seq + 1, "result_id": seq + 1, "batch_id": batch, **owner, **done}
            | {"batch_index": batch and seq - start, "done_rank": batch and seq - start + 1}
            for seq in range(start, start + BATCH)
        ]
        digests = {row[name] for row in rows for name in ("source_digest", "reference_digest")}
        created = [batch] if batch else [row["id"] for row in rows]
        tables = {
            Source: [{"digest": digest, "data": SCRIPT[:200].encode()} for digest in digests],
            Batch: [{"id": batch, "total": BATCH, "done": BATCH, **owner}] if batch else [],
            Submission: rows,
            StoredResult: [
                {"id": row["seq"], "submission_seq": row["seq"], "verdict": RESULT.verdict, "data": data}
                for row in rows
            ],
            Receipt: [{"token": _digest(one), "request_digest": "", "created_id": one} for one in created],
        }
        with database.transaction() as session:
            for table, values in tables.items():
                if values:
                    session.connection().execute(insert(table), values)
    if database.engine.dialect.name == "postgresql":
        with database.transaction() as session:
            for sequence in ("submissions_seq_seq", "results_id_seq"):
                session.execute(select(func.setval(sequence, count)))
            session.execute(text("ANALYZE"))


def _digest(value: object) -> str:
    return sha256(str(value).encode()).hexdigest()


def traffic(server: Server, statuses: Counter[int], goes_on: Callable[[], bool]) -> dict[str, float]:
    """From the POST to the verdict."""
    times = []
    while goes_on():
        started = time.perf_counter()
        answer = server.http.post("/v1/submissions", json={"problem": 2, "code": f"{SCRIPT}# {started}"})
        statuses[answer.status_code] += 1
        if answer.is_success:
            server.wait(answer.json()["id"])
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(0.05)
    figures = {
        "median": statistics.median(times),
        "p99": statistics.quantiles(times, n=100, method="inclusive")[-1],
    }
    return {"submissions": len(times)} | {
        f"{name}_ms": round(ms) for name, ms in (figures | {"max": max(times)}).items()
    }


def reading_ms(server: Server) -> dict[str, int]:
    today, long_ago = utc_now().date(), (utc_now() - timedelta(days=35)).date()
    paths = [f"/v1/submissions?since={today}&limit=200", f"/v1/submissions?until={long_ago}"]
    paths += ["/v1/submissions?dtype=bf16", "/v1/batches", "/readyz", "/metrics"]
    return {
        path: round(1000 * server.http.get(path).raise_for_status().elapsed.total_seconds()) for path in paths
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", choices=["embedded", "team"], default="embedded")
    parser.add_argument("--submissions", type=int, default=1_000_000, help="rounded down to thousands")
    parser.add_argument("--old", type=float, default=0.2, help="the share of them that is pruned")
    options = parser.parse_args()
    count, old = (int(options.submissions * share) // BATCH * BATCH for share in (1, options.old))

    statuses: Counter[int] = Counter()
    report = {"backend": options.backend, "stored": count, "old": old}
    # The harness prints each process's log as it ends.
    with contextlib.redirect_stdout(None), api(options.backend) as server, contextlib.ExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Database(server.settings)))
        fill(database, count, old)
        stack.enter_context(instant_workers(server))
        until = time.monotonic() + 10
        report["alone"] = traffic(server, statuses, lambda: time.monotonic() < until)
        report["reading_ms"] = reading_ms(server)
        started, argv = time.monotonic(), [*KERNELJUDGE, "prune", "--older-than", "30"]
        with subprocess.Popen(argv, env=server.env, stdout=subprocess.DEVNULL) as pruning:
            report["beside_prune"] = traffic(server, statuses, lambda: pruning.poll() is None)
        report["prune_seconds"] = round(time.monotonic() - started, 1)
        with database.session() as session:
            left = session.execute(select(func.count()).where(Submission.seq <= count)).scalar_one()
    report |= {"removed": count - left, "statuses": statuses, "load_average": round(os.getloadavg()[1], 1)}
    print(json.dumps(report, indent=2))
    return int(pruning.returncode != 0 or left != count - old or set(statuses) != {202})


if __name__ == "__main__":
    sys.exit(main())
