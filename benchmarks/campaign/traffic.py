"""Submissions whose verdicts are known, posted as a careful client does."""

import random
import threading
import time
from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

import httpx

from store.tables import utc_now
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


class _Post(NamedTuple):
    path: str
    numbers: range
    sent_at: datetime


class Traffic(threading.Thread):
    """Keeps a few submissions unfinished. Each carries its number in its metadata."""

    def __init__(self, port: int, seed: int) -> None:
        super().__init__(daemon=True)
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=20, trust_env=False)
        self._random = random.Random(seed)
        self.expected: list[Expected] = []
        self.unfinished: list[_Post] = []
        self.asked_to_cancel: set[int] = set()
        self.settled_before = utc_now()
        """It will not ask again about anything that ended earlier."""
        self.statuses: Counter[int] = Counter()
        self.closing = threading.Event()

    def run(self) -> None:
        """Ends once it is closing and every post has been seen to finish."""
        while self.unfinished or not self.closing.is_set():
            if len(self.unfinished) < _POSTS_IN_FLIGHT and not self.closing.is_set():
                self._post()
                continue
            view = self._ask("GET", self.unfinished[0].path, params={"wait": 10})
            if view.get("status", "done") in ("done", "cancelled"):
                del self.unfinished[0]
                self.settled_before = self.unfinished[0].sent_at if self.unfinished else utc_now()

    def cancel(self, draw: random.Random) -> None:
        """A recent submission, batch or batch's item, which may have ended meanwhile."""
        if not (posts := list(self.unfinished)):
            return
        path, numbers, _ = draw.choice(posts)
        if len(numbers) > 1 and draw.random() < 0.5 and (view := self._ask("GET", path)):
            item = draw.choice(view["submissions"])
            path, numbers = f"/v1/submissions/{item['id']}", numbers[item["index"] :][:1]
        self.asked_to_cancel.update(numbers)
        self._ask(*(("POST", f"{path}/cancel") if len(numbers) > 1 else ("DELETE", path)))

    def _post(self) -> None:
        first, sent_at = len(self.expected), utc_now()
        if self._random.random() < 0.2:
            path, body = "/v1/batches", {"items": [self._item() for _ in range(3)]}
        else:
            path, body = "/v1/submissions", self._item()
        if accepted := self._ask("POST", path, json=body, headers={"Idempotency-Key": str(first)}):
            self.unfinished.append(
                _Post(f"{path}/{accepted['id']}", range(first, len(self.expected)), sent_at)
            )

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
