"""Large weights are drawn by our own code, which must not be told from torch's."""

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from common.settings import Settings
from tests.judge import assert_verdict
from tests.judging.references import against, reference, solution
from worker.execute.c_libraries import copy_uniform_library
from worker.ipc.runner_files import UNIFORM_LIBRARY
from worker.model import uniform
from worker.model.uniform import faster_uniform

LARGE = 1 << 18


@pytest.fixture(scope="module")
def library(tmp_path_factory, shared_cache):
    folder = tmp_path_factory.mktemp("uniform")
    copy_uniform_library(Settings(home=folder, cache_dir=shared_cache), folder)
    return folder / UNIFORM_LIBRARY


def drawn(draw, seed=0, earlier=0):
    """The values, the generator's state, and whether torch wrote them: only it counts its writes."""
    torch.manual_seed(seed)
    torch.rand(earlier)
    values = draw()
    return values.detach().numpy().tobytes(), torch.get_rng_state().tolist(), values._version > 0


@given(st.integers(0, 2**63), st.integers(0, 1300), st.integers(0, 1300), st.floats(1e-6, 1e6))
@example(42, 624, 624 - LARGE % 624, 0.01)
def test_values_and_state_are_torchs(library, seed, earlier, more, bound):
    def draw():
        return torch.empty(LARGE + more).uniform_(-bound, bound)

    *expected, _ = drawn(draw, seed, earlier)
    with faster_uniform(library):
        assert drawn(draw, seed, earlier) == (*expected, False)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.empty(LARGE).uniform_(),
        lambda: torch.empty(LARGE).uniform_(-1.0, 2.0),
        lambda: torch.empty(LARGE).uniform_(-1.0, to=1.0),
        lambda: torch.empty(LARGE, dtype=torch.float64).uniform_(-1.0, 1.0),
        lambda: torch.empty(LARGE, 2).T.uniform_(-1.0, 1.0),
        lambda: torch.empty(LARGE).uniform_(-1.0, 1.0, generator=torch.Generator().manual_seed(1)),
    ],
)
def test_any_other_draw_is_left_to_torch(library, draw):
    expected = drawn(draw)
    with faster_uniform(library):
        assert drawn(draw) == expected


def test_a_torch_that_draws_otherwise_is_followed(library, monkeypatch):
    monkeypatch.setattr(uniform, "_by_torch", torch.Tensor.normal_)
    monkeypatch.setattr(torch.Tensor, "uniform_", torch.Tensor.normal_)
    expected = drawn(lambda: torch.empty(LARGE).normal_(-1.0, 1.0))
    with faster_uniform(library):
        assert drawn(lambda: torch.empty(LARGE).uniform_(-1.0, 1.0)) == expected


def test_both_sides_use_it_and_a_solution_need_not(judge):
    ours = "self.linear = nn.Linear(width, 4096)\nassert self.linear.weight._version == 0"
    source = reference("return self.linear(x)", ours)
    torchs = "self.linear = nn.Linear(width, 4096)\nassert self.linear.weight._version == 1"
    own_uniform = "torch.Tensor.uniform_ = lambda *a, **k: torch._C.TensorBase.uniform_(*a, **k)"
    for code in (
        solution("return self.linear(x)", ours),
        solution("return self.linear(x)", torchs, top=own_uniform),
    ):
        assert_verdict(against(judge, source, code), "correct")
