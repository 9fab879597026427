"""Random kills, pauses, restarts, cancels and prunes in a service that is grading on the CPU.

    python -m benchmarks.campaign [--backend embedded|team] [--faults 1000] [--seed 1]

The seed fixes the submissions and the draws. What a fault hits also depends on the moment.
Exits with 1 if a submission was lost, doubled, stranded, misjudged, miscounted or left unjudged, or a process
outlived the service. Ctrl-C stops the faults early, and the audit still runs.
"""

import argparse
import contextlib
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from benchmarks.campaign.audit import Audit, gradings
from benchmarks.campaign.deployment import Deployment
from benchmarks.campaign.faults import Injector
from benchmarks.campaign.traffic import Traffic
from store.database import UNAVAILABLE, Database
from store.pruning import prune
from worker.build.builder import Builder

CANCEL_SHARE = PRUNE_SHARE = 0.06
"""Of the faults, those that come with one."""
STALL_SECONDS = 600
"""With no new result and no new fault, after which what is unfinished counts as stranded."""


class Campaign:
    def __init__(self, deployment: Deployment, database: Database, seed: int) -> None:
        self.deployment, self.database = deployment, database
        self.traffic = Traffic(deployment.port, seed)
        self.injector = Injector(deployment, seed)
        self.faults: Counter[str] = Counter()
        self.audit = Audit(self.traffic)
        self.events: Counter[str] = Counter()
        self._random = random.Random(seed)
        # They wait for a service that a fault has stopped, so the faults must not wait for them.
        self._cancels, self._prunes = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._started: list[Future[None]] = []
        self._results = 0

    def run(self, faults: int, interval: float, most_in_a_row: int) -> None:
        """The judge rightly blames a submission that dies twice, so a result must part two such faults."""
        self.traffic.start()
        spared_until, in_a_row = 1, 0
        with contextlib.suppress(KeyboardInterrupt), (self.deployment.folder / "faults.txt").open("w") as log:
            while self.faults.total() < faults:
                time.sleep(interval)
                if in_a_row >= most_in_a_row or not self._results:
                    in_a_row = 0
                    if not self._await_result():
                        break
                in_a_row = 0 if self._has_new_result() else in_a_row
                if hit := self.injector.inject(may_end_grading=self._results >= spared_until):
                    fault, pid = hit
                    self._cancel_or_prune()
                    in_a_row += 1
                    self.faults[str(fault)] += 1
                    print(time.strftime("%T", time.gmtime()), self._results, fault, pid, file=log, flush=True)
                    if fault.ends_grading:
                        self._has_new_result()
                        spared_until = self._results + 1
        self.injector.wait_for_pauses()
        self.traffic.closing.set()
        while self.traffic.is_alive() and self._await_result():
            pass
        while not all(each.done() for each in self._started):
            self.deployment.start_what_has_ended()
            time.sleep(0.2)
        for each in self._started:
            each.result()

    def _cancel_or_prune(self) -> None:
        if self._random.random() < CANCEL_SHARE:
            self.events["cancels"] += 1
            self._started.append(
                self._cancels.submit(self.traffic.cancel, random.Random(self._random.random()))
            )
        if self._random.random() < PRUNE_SHARE:
            self.events["prunes"] += 1
            self._started.append(self._prunes.submit(self._prune))

    def _prune(self) -> None:
        before = self.traffic.settled_before
        try:
            with self.database.session() as session:
                self.audit.look(session)
            self.events["submissions_pruned"] += prune(self.database, before).submissions
        except UNAVAILABLE:
            self.events["prunes_cut_short"] += 1

    def _has_new_result(self) -> bool:
        self.deployment.start_what_has_ended()
        before = self._results
        with contextlib.suppress(SQLAlchemyError), self.database.session() as session:
            self._results = gradings(session)
        return self._results > before

    def _await_result(self) -> bool:
        deadline = time.monotonic() + STALL_SECONDS
        while self.traffic.is_alive() and time.monotonic() < deadline:
            if self._has_new_result():
                return True
            time.sleep(0.2)
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", choices=["embedded", "team"], default="embedded")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--interval", type=float, default=0.4, help="seconds between faults")
    parser.add_argument("--in-a-row", type=int, default=10, help="faults after which it waits for a result")
    parser.add_argument("--keep", type=Path, help="a new folder in which the logs and the state are left")
    parser.add_argument("--cache", type=Path, help="a cache to share between campaigns")
    options = parser.parse_args()

    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        if options.keep:
            options.keep.mkdir(parents=True)
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        deployment = Deployment(stack, options.backend, folder.resolve(), options.cache or folder / "cache")
        # The one-time set-up would start over after each kill, and hold up everything else meanwhile.
        with contextlib.closing(Builder(deployment.settings)) as builder:
            builder.prepare()
        database = stack.enter_context(contextlib.closing(Database(deployment.settings)))
        campaign = Campaign(deployment, database, options.seed)
        campaign.run(options.faults, options.interval, options.in_a_row)
        deployment.stop()
        with database.session() as session:
            wrong = campaign.audit.wrong(session)
        wrong["processes_left"] = [" ".join(process.cmdline()) for process in deployment.leftovers()]
        report = {
            "backend": options.backend,
            "seed": options.seed,
            "minutes": round((time.monotonic() - started) / 60, 1),
            "load_average": round(os.getloadavg()[2], 1),
            "faults": campaign.faults.total(),
            "faults_by_kind": dict(sorted(campaign.faults.items())),
            "events": dict(campaign.events, submissions_cancelled=campaign.audit.cancelled),
            "submissions": len(campaign.traffic.expected),
            "submissions_by_kind": Counter(each.kind for each in campaign.traffic.expected),
            "http_statuses": campaign.traffic.statuses,
            "exit_statuses": deployment.exit_statuses,
            "tracebacks_in_logs": deployment.tracebacks(),
        }
    print(json.dumps(report | wrong, indent=2))
    return int(any(wrong.values()))


if __name__ == "__main__":
    sys.exit(main())
