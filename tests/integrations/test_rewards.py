import math
import runpy
from functools import partial

import numpy
import pytest

from kerneljudge.integrations import rewards
from kerneljudge.integrations.rewards import compute_score_batch, kernel_reward
from tests.integrations.samples import BROKEN_REFERENCE, DECOY, REFERENCE, RIGHT, UNCOMPILABLE, WRONG

pytestmark = pytest.mark.usefixtures("environment")


def test_as_trl_calls_it():
    codes = [RIGHT, WRONG, UNCOMPILABLE, DECOY, RIGHT, DECOY]
    scores = kernel_reward(
        prompts=["Write it."] * 6,
        completions=[[{"role": "assistant", "content": f"Here:\n```python\n{code}```"}] for code in codes],
        completion_ids=[[1]] * 6,
        trainer_state=object(),
        ref_code=[REFERENCE] * 5 + [BROKEN_REFERENCE],
        problem=["A description, and no key."] * 6,
    )
    assert scores[0] == scores[4] > 0.3 and scores[1:4] == [0, 0, 0] and scores[5] is None
    with pytest.raises(ValueError, match="what to grade against"):
        kernel_reward(prompts=["Write it."], completions=[RIGHT])


def test_as_verl_calls_it():
    compute_score = runpy.run_path(rewards.__file__)["compute_score"]
    one = compute_score(data_source="kernels", solution_str=RIGHT, ground_truth=REFERENCE, extra_info=None)
    assert one["score"] == 0.3 + math.log2(1 + one["speedup"]) > 0.3 and one["ranked"] == 1
    library = "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B): return A @ B\n"
    many = compute_score_batch(
        data_sources=numpy.array(["kernels"] * 3),
        solution_strs=[library, DECOY, ""],
        ground_truths=[numpy.int64(2), "", "level2/76"],
        extra_infos=numpy.array([{"dtype": None}, {"reference": BROKEN_REFERENCE}, None]),
        size="small",
    )
    assert [(each["score"], each["graded"], each["correct"]) for each in many] == [
        (0, 1, 1),
        (0, 0, 0),
        (0, 0, 0),
    ]
    assert all(each.keys() == one.keys() for each in many)


def test_a_group_of_an_unknown_problem_has_no_reward(caplog):
    assert kernel_reward([DECOY, RIGHT], problem_id=[76, 76], level=[2, 2]) == [None, None]
    assert rewards.compute_score("kernels", DECOY, "level2/76")["graded"] == 0
    assert "problems add" in caplog.text


def test_options_reach_the_judge():
    coarse = RIGHT.replace("class ModelNew", "class Exact") + (
        "\nclass NetNew(Exact):\n    def forward(self, *inputs):\n"
        "        return super().forward(*inputs).bfloat16().float()\n"
    )
    reward = partial(kernel_reward, entry_point="Net")
    references = [REFERENCE.replace("Model", "Net")] * 2
    refused, allowed = reward([coarse] * 2, reference=references, precision=[None, "bf16"])
    assert refused == 0 and allowed > 0.3


@pytest.mark.parametrize("option", [{"precision": "fp16"}, {"timing": "none"}, {"precison": "bf16"}], ids=str)
def test_an_option_that_cannot_be_honoured_is_refused_by_name(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        rewards.compute_score("kernels", RIGHT, REFERENCE, **option)
