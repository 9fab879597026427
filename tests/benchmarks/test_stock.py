"""The baseline of the speed benchmarks really grades, or their ratios would mean nothing."""

from benchmarks.stock import run_side_by_side
from problems import Problem, get_matmul
from tests.judge import script
from tests.judging.references import LINEAR, LINEAR_RELU, solution


def test_it_passes_a_matmul_and_fails_a_wrong_solution_to_a_reference():
    batch = [
        (Problem.of(get_matmul(2), "small"), script()),
        (Problem.of(LINEAR_RELU), solution("return self.linear(x)", LINEAR)),
    ]
    right, wrong = run_side_by_side(batch, "cpu", jobs=2, seconds=300)
    assert (right.outcome, wrong.outcome) == ("correct", "wrong")
    assert right.event_ms > 0
