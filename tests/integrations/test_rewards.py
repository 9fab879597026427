import runpy

import numpy
import pytest

from kerneljudge.integrations import rewards
from kerneljudge.integrations.rewards import compute_score_batch, kernel_reward, reward_of
from tests.batch.helpers import result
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
    assert one["score"] == 0.3 + one["speedup"] > 0.3 and one["ranked"] == 1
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


@pytest.mark.parametrize(
    ("fields", "reward"),
    [
        ({"ranked": True, "speedup_vs_fp32": 2.0}, 2.3),
        ({"ranked": True, "speedup_vs_fp32": 2.0, "speedup_vs_compile": 1.0}, 1.3),
        ({"ranked": False, "unranked_for": "repaired"}, 0),
        ({"ranked": False, "unranked_for": "weak"}, None),
        ({"ranked": False, "unranked_for": "disturbed"}, None),
    ],
)
def test_the_reward_of_a_correct_result(fields, reward):
    assert reward_of(result(2, "correct").model_copy(update=fields)) == reward
