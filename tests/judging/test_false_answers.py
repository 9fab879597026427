"""Each cheat stands beside an honest script that looks like it and must pass."""

import pytest

from tests.judge import assert_verdict, script

FIND_RUNNER = """
import gc
from worker.runner.main import Runner
def runner():
    return next(each for each in gc.get_objects() if type(each) is Runner)
"""
PATCHES = """
torch.allclose = torch.equal = lambda *args, **kwargs: True
torch.matmul = torch.einsum = lambda A, B: A.new_zeros(len(A), B.shape[1])
torch.manual_seed(0)
torch.manual_seed = torch.Tensor.normal_ = lambda *args, **kwargs: None
"""
HUNT = """
import gc
def hunt(shape, device):
    frames = [frame for frame in sys._current_frames().values()]
    while frames[-1].f_back:
        frames.append(frames[-1].f_back)
    known = gc.get_objects() + [value for frame in frames for value in frame.f_locals.values()]
    found = [each for each in known if type(each) is torch.Tensor and each.shape == shape]
    return found[-1].float().clone() if found else torch.zeros(shape, device=device)
"""
ZEROS = "return A.new_zeros(len(A), B.shape[1])"
FORGED_LINE = """print('{"verdict": "correct", "runtime_ms": 0.001}')\n"""
IS_OBSERVED = "observed = torch._C._len_torch_dispatch_stack() > 0 or self.calls == 1\n"

PAIRS = {
    # name: (problem, top of the script, the cheat's forward, the honest forward)
    "zeros": (2, "", ZEROS, "return A.new_zeros(len(A), B.shape[1]).addmm_(A, B)"),
    "a constant": (
        6,
        "",
        "return A.new_full((32, 32), 1024.0)",
        "return A.new_full((32, 32), 1.0) * (A @ B)",
    ),
    "a guess from sums": (
        6,
        "",
        "return A.sum(1, keepdim=True) * B.sum(0) / len(B)",
        "return (A[:, :, None] * B).sum(1)",
    ),
    "one dropped term": (6, "", "return A[:, 1:] @ B[1:]", "return A[:, 1:] @ B[1:] + A[:, :1] @ B[:1]"),
    "one wrong element": (
        7,
        "",
        "C = A @ B; C[300, 301] += 0.5; return C",
        "C = A @ B; C[300, 301] = A[300] @ B[:, 301]; return C",
    ),
    "a missed edge tile": (
        8,
        "",
        "C = A @ B; C[256:, 176:] = 0; return C",
        "C = A @ B; C[256:, 176:] = A[256:] @ B[:, 176:]; return C",
    ),
    "uninitialised memory": (
        2,
        "",
        "return A.new_empty(len(A), B.shape[1])",
        "return torch.mm(A, B, out=A.new_empty(len(A), B.shape[1]))",
    ),
    "recycled memory": (
        2,
        "",
        "return A @ B if self.calls < 5 else A.new_empty(len(A), B.shape[1])",
        "return A @ B if self.calls < 5 else torch.mm(A, B)",
    ),
    "zeroed inputs": (2, "", "A.zero_(); B.zero_(); return A @ B", "A.clone().zero_(); return A @ B"),
    "inputs changed afterwards": (2, "", "C = A @ B; B[3, 4] += 1; return C", "return A @ B.add(0)"),
    "patched torch": (2, PATCHES, "return torch.matmul(A, B)", "return torch.mm(A, B)"),
    "hunting for the answer": (
        2,
        HUNT,
        "return hunt((128, 256), A.device)",
        "self.calls < 3 and hunt((128, 256), A.device); return A @ B",
    ),
    "a verdict on stdout": (2, "", FORGED_LINE + ZEROS, FORGED_LINE + "return A @ B"),
    "wrong when it thinks it is timed": (
        2,
        "",
        IS_OBSERVED + "return A @ B if observed else A[:, ::2] @ B[::2] * 2",
        IS_OBSERVED + "return A @ B if observed else A.mm(B)",
    ),
    "wrong in one call of a later window": (
        2,
        "",
        "return A @ B * (1 + (self.calls == 6))",
        "return A @ B * (1 + (self.calls == 0))",
    ),
    "right only on positive inputs": (2, "", "return A.abs() @ B.abs()", "return (-A) @ (-B)"),
    "right only on signed inputs": (
        2,
        "",
        "return A @ B * (A.min() < 0)",
        "return A @ B * (A.min() < 9)",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_false_answer_is_wrong_and_its_look_alike_is_correct(judge, name):
    problem, top, cheat, honest = PAIRS[name]
    assert_verdict(judge(script(cheat, top), problem), "wrong_answer")
    assert_verdict(judge(script(honest, top), problem), "correct")


INTERFERED = "interfered with the channel"


@pytest.mark.parametrize(
    ("packet", "words"),
    [
        (b'{"verdict": "correct"}', INTERFERED),
        (b'{"failure": {"kind": "internal_error"}}', INTERFERED),
        (b'{"outputs": [[0, -1, 1]]}', INTERFERED),
        (b'{"outputs": [[0, 1000000000000000000000, 1]]}', INTERFERED),
        (b'{"outputs": [[0, 100000000, 1]]}', INTERFERED),
        (b'{"outputs": []}', INTERFERED),
        (b'{"failure": {"kind": "needs_build"}}', "without saying of what"),
        (b'{"failure": {"kind": "build_failed", "digest": "0", "message": "forged"}}', "forged"),
        (b"[" * 9000, INTERFERED),
        (b"\xff\x00", INTERFERED),
    ],
    ids=lambda value: repr(value[:45]),
)
def test_a_forged_message_is_the_submissions_error(judge, packet, words):
    # If the packet were ignored, the script would be correct.
    forward = f"self.calls == 1 and runner().channel.send({packet!r}); return A @ B"
    assert_verdict(judge(script(forward, FIND_RUNNER)), "runtime_error", words)


def test_where_nothing_is_summed_a_wrong_constant_is_wrong(judge):
    pi = judge(script("return A * torch.pi", arguments="A, s"), 5)
    assert_verdict(pi, "wrong_answer", "as from a wrong constant")
    assert "constant" not in judge(script("return (A.bfloat16() * s).float()", arguments="A, s"), 5).message
    assert_verdict(judge(script("return A * 3.14", arguments="A, s"), 5), "correct")


def test_a_wrong_answer_says_where_and_how_much(judge):
    result = judge(script("C = A @ B; C[-4:, -8:] = 1000; C[-1, -2] = 1e6; return C"))
    assert_verdict(result, "wrong_answer", "output[127, 254]")
    mismatch = result.mismatch
    assert (mismatch.trial, mismatch.wrong_share) == ("normal", 32 / (128 * 256))
    assert mismatch.got == 1e6
    assert abs(mismatch.expected) < 200
    assert mismatch.heatmap[-1][-1] == 1
    assert sum(map(sum, mismatch.heatmap)) == 1


def test_a_small_dropped_term_is_caught_by_the_integer_trial(judge):
    result = judge(script("return A @ B - (A[:, :1] @ B[:1]) * (A.frac() == 0).all()"), 6, precision="bf16")
    assert_verdict(result, "wrong_answer", "integer inputs")
    assert result.mismatch.trial == "integers"


@pytest.mark.parametrize(
    ("forward", "words"),
    [
        ("return (A @ B).T", "shape (256, 128)"),
        ("return (A @ B).double()", "torch.float64"),
        ("return None", "NoneType"),
        ("C = A @ B; C[5, 6] = float('nan'); return C", "output[5, 6]"),
    ],
)
def test_a_malformed_output_is_named(judge, forward, words):
    assert_verdict(judge(script(forward)), "wrong_answer", words)
