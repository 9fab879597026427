"""A program written against the release. Never adapt it to later code: python program.py URL KEY"""

import asyncio
import sys

from kerneljudge import AsyncClient, Client, GradeRequest, NoWorker, Refused, Result, Verdict

URL, KEY = sys.argv[1:]
SMALL = {"size": "small", "device": "cpu"}
RIGHT = "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B): return A @ B"
WRONG = f"{RIGHT} + 1"


def raised(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        return error
    raise AssertionError(f"{kind.__name__} was not raised")


async def grade_async():
    async with AsyncClient(URL, key=KEY, require_gpu=False) as client:
        return await client.wait(await client.submit(2, "No code.", size="small"), max_wait=300)


with Client(URL, key=KEY, model="released", private=True, retries=2, http_timeout=60) as client:
    assert "ModelNew" in client.prompt(2, **SMALL)
    right = client.grade(2, RIGHT, precision="fp32", repair=True, timeout=20, max_wait=300, **SMALL)
    assert right.verdict is Verdict.CORRECT and right.speedup_vs_fp32 > 0 and not right.ranked, right
    assert (right.problem, f"{right.verdict}", str(right.verdict)) == (2, "correct", "correct")
    assert Result.model_validate_json(right.model_dump_json()) == right

    codes = [WRONG, "No code.", RIGHT.replace("@", "@@"), "x" * (2 << 20)]
    results = client.grade_many(GradeRequest(problem=2, code=code, **SMALL) for code in codes)
    assert [each.verdict for each in results] == ["wrong_answer", "invalid", "compile_error", "invalid"]
    assert results[0].mismatch.wrong_share > 0 and "A @@ B" in results[2].feedback

    assert raised(Refused, client.wait, "0" * 16).status == 404
    assert raised(Refused, client.submit, 9999, RIGHT, **SMALL).status == 422
    raised(NoWorker, client.grade, 2, RIGHT)

assert asyncio.run(grade_async()).verdict is Verdict.INVALID
