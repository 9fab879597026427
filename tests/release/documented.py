"""Runs the programs in the release's docs word for word, at the small size: python documented.py URL"""

import re
import sys
from pathlib import Path

import kerneljudge
import kerneljudge.client.clients
from kerneljudge import GradeRequest

RIGHT = "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B): return A @ B"
WRONG = f"{RIGHT} + 1"
TILED = (Path(__file__).parents[2] / "examples/cpu_tiled.py").read_text()


def small(**fields):
    return GradeRequest(**fields | {"size": "small", "device": "cpu"})


def run(program, **names):
    exec(program.replace("http://127.0.0.1:8000", sys.argv[1]), names)
    return names


kerneljudge.GradeRequest = kerneljudge.client.clients.GradeRequest = small
page = Path(__file__).with_name("programs.md").read_text()
readme, first, reward, retry, with_asyncio = re.findall(r"```python\n(.*?)```", page, re.DOTALL)

assert run(readme, response=RIGHT)["result"].speedup_vs_fp32 > 0
assert run(first, response=WRONG)["result"].verdict == "wrong_answer"
rewards = run(reward, rollouts=[TILED, "No code."])["rewards"]
assert rewards[0] > 0.3 and rewards[1] == 0, rewards
answers = iter([RIGHT.replace("@", "@@"), TILED])
names = run(retry, generate=lambda messages: next(answers))
assert names["result"].ranked and "A @@ B" in names["messages"][-1]["content"]
assert [each.verdict for each in run(with_asyncio, rollouts=["", "def ("])["results"]] == ["invalid"] * 2
