"""What changes when the reference is known."""

import pytest

from common.extract import NoScript, extract_script
from tests.extraction.samples import ADDITION, DRAFT, KERNEL, SCRIPT, fenced


def reference(*body):
    lines = "\n        ".join(body)
    start = "import math\nimport torch\n\nclass Model(torch.nn.Module):\n"
    return f"{start}    def forward(self, a, b):\n        {lines}\n"


RELU = reference("return torch.relu(a + b)")
SUBCLASS = "class ModelNew(Model):\n    pass\n"


@pytest.mark.parametrize(
    "body", [["return a + b"], ["c = torch.add(a, b)", "return c"], ["a += b", "return a"]]
)
def test_an_addition_answers_a_reference_that_adds(body):
    assert extract_script(ADDITION, reference(*body)) == ADDITION
    assert extract_script(fenced(DRAFT) + fenced(ADDITION), reference(*body)) == ADDITION


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("extension.elementwise_add(A, B)", "torch.relu(extension.elementwise_add(A, B))"),
        ("extension.elementwise_add(A, B)", "extension.elementwise_add(A, B).relu()"),
        ("extension.elementwise_add(A, B)", "extension.elementwise_add(self.conv(A), B)"),
        ("b[idx];", "b[idx]; out[idx] = fmaxf(out[idx], 0);"),
    ],
)
def test_an_addition_may_be_part_of_an_answer(old, new):
    answer = ADDITION.replace(old, new)
    assert extract_script(fenced(answer), RELU) == answer


def test_an_echoed_example_does_not_answer_another_reference():
    with pytest.raises(NoScript, match="example from the prompt"):
        extract_script(fenced(ADDITION), RELU)
    assert extract_script(fenced(SCRIPT) + fenced(ADDITION), RELU) == SCRIPT


@pytest.mark.parametrize("source", [RELU, RELU + "ModelNew = Model\n", KERNEL + RELU])
def test_a_quoted_reference_is_not_the_answer(source):
    assert extract_script(fenced(SCRIPT) + "It replaces:\n" + fenced(source), source) == SCRIPT
    assert extract_script(fenced(SCRIPT) + f"It replaces:\n```python\n{source}", source) == SCRIPT
    assert extract_script(fenced(source) + fenced(SUBCLASS), source) == SUBCLASS
    with pytest.raises(NoScript, match="no class named ModelNew"):
        extract_script(fenced(source), source)


def test_the_references_names_count_as_defined():
    assert extract_script(fenced(DRAFT) + fenced(SUBCLASS), RELU) == SUBCLASS
    uses_math = "class ModelNew(Model):\n    def forward(self, a, b):\n        return a * math.pi\n"
    for answer in (SUBCLASS, uses_math):
        assert extract_script(f"Here:\n```python\n{answer}", RELU) == answer
        with pytest.raises(NoScript, match="cut off"):
            extract_script(f"Here:\n```python\n{answer}")


def test_a_subclass_that_was_cut_before_its_forward_is_not_graded():
    with pytest.raises(NoScript, match="cut off"):
        extract_script(
            "Here:\n```python\nclass ModelNew(Model):\n    def __init__(self):\n        super()", RELU
        )
