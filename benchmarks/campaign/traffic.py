"""Submissions whose verdicts are known, posted as a careful client does, and the audit of their results."""

import json
import random
import threading
import time
from collections import Counter
from typing import Any, NamedTuple

import httpx
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from store.tables import Batch, Job, StoredResult, Submission
from tests.service.harness import REPOSITORY

_POSTS_IN_FLIGHT = 4
_MODEL = "import torch\nclass {}(torch.nn.Module):\n    def forward(self, A, B):\n        {}\n"
_INPUTS = "def get_inputs():\n    return [torch.randn(32, 32), torch.randn(32, 32)]\n"
_INIT_INPUTS = "def get_init_inputs():\n    return []\n"
_FORMULAS = ("torch.relu(A + B)", "torch.tanh(A) * B")
_RAISED = "raised on purpose"
_COMPILED = (REPOSITORY / "examples" / "cpu_tiled.py").read_text()


class Expected(NamedTuple):
    kind: str
    verdict: str
    in_message: str = ""


class Traffic(threading.Thread):
    """Keeps a few submissions unfinished. Each carries its number in its metadata."""

    def __init__(self, port: int, seed: int) -> None:
        super().__init__(daemon=True)
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=20, trust_env=False)
        self._random = random.Random(seed)
        self.expected: list[Expected] = []
        self.unfinished: list[str] = []
        self.statuses: Counter[int] = Counter()
        self.closing = threading.Event()

    def run(self) -> None:
        """Ends once it is closing and every post has been seen to finish."""
        while self.unfinished or not self.closing.is_set():
            if len(self.unfinished) < _POSTS_IN_FLIGHT and not self.closing.is_set():
                self._post()
            elif self._ask("GET", self.unfinished[0], params={"wait": 10}).get("status", "done") == "done":
                del self.unfinished[0]

    def _post(self) -> None:
        headers = {"Idempotency-Key": str(len(self.expected))}
        if self._random.random() < 0.2:
            path, body = "/v1/batches", {"items": [self._item() for _ in range(3)]}
        else:
            path, body = "/v1/submissions", self._item()
        if accepted := self._ask("POST", path, json=body, headers=headers):
            self.unfinished.append(f"{path}/{accepted['id']}")

    def _item(self) -> dict[str, Any]:
        number = len(self.expected)
        fields: dict[str, Any] = {"metadata": {"number": number}}
        if self._random.random() < 0.5:
            kind, formula = "matmul", "A @ B"
            fields |= {"problem": 2, "size": "small"}
        else:
            kind, formula = "reference", self._random.choice(_FORMULAS)
            fields["reference"] = _MODEL.format("Model", f"return {formula}") + _INPUTS + _INIT_INPUTS
        bodies = {
            Expected(kind, "correct"): f"return {formula}",
            Expected(kind, "wrong_answer"): f"return 2 * ({formula})",
            Expected(kind, "runtime_error", _RAISED): f"raise ValueError({_RAISED!r})",
        }
        [expected] = self._random.choices(list(bodies), [4, 2, 1])
        code = _MODEL.format("ModelNew", bodies[expected])
        if expected == ("matmul", "correct", "") and self._random.random() < 0.15:
            expected = Expected("matmul in C++", "correct")
            code = _COMPILED.replace("#include", f"int submission_{number};\n#include", 1)
        self.expected.append(expected)
        return fields | {"code": f"{code}# {number}\n"}

    def _ask(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """Repeats it while the service is away. Empty after any other refusal, which `statuses` shows."""
        while True:
            try:
                answer = self._http.request(method, path, **options)
                self.statuses[answer.status_code] += 1
                if answer.status_code != 503:
                    return answer.json() if answer.is_success else {}
            except httpx.TransportError:
                pass
            time.sleep(0.5)


def audit(session: Session, expected: list[Expected]) -> dict[str, list[str]]:
    """What went wrong, by the database."""
    wrong: dict[str, list[str]] = {
        name: [] for name in ("lost", "doubled", "stranded", "misjudged", "unjudged")
    }
    results = dict(
        session.execute(select(StoredResult.submission_seq, func.count()).group_by("submission_seq")).all()
    )
    queued = set(session.scalars(select(Job.submission_seq)))
    stored: Counter[int] = Counter()
    for submission in session.scalars(select(Submission)):
        number = json.loads(submission.metadata_json)["number"]
        stored[number] += 1
        wanted = expected[number]
        about = (
            f"{submission.id}, {wanted.kind}, {wanted.verdict}: {submission.verdict}, {submission.message}"
        )
        if stored[number] > 1 or results.get(submission.seq, 0) > 1:
            wrong["doubled"].append(about)
        if submission.status != "done" or submission.seq in queued:
            wrong["stranded"].append(about)
        elif submission.verdict == "internal_error":
            wrong["unjudged"].append(about)
        elif submission.verdict != wanted.verdict or wanted.in_message not in submission.message:
            wrong["misjudged"].append(about)
    wrong["lost"] = [f"number {number}" for number in range(len(expected)) if not stored[number]]
    for batch in session.scalars(select(Batch).where(Batch.done != Batch.total)):
        wrong["doubled" if batch.done > batch.total else "stranded"].append(f"batch {batch.id}")
    return wrong
