"""A reference that does not work is its own fault, with the cause, and costs no other problem anything."""

import contextlib
import socket

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.judge import AS_ITS_REFERENCE, Judge, assert_verdict, script
from tests.judging.references import LINEAR_RELU, against, reference
from worker.execute.oracle_process import OracleProcess
from worker.ipc.oracle_messages import OracleAnswer

FORGE = """
import gc
from worker.ipc.channel import Channel
next(each for each in gc.get_objects() if type(each) is Channel).send(b'{"description": 1}')
"""

LATER = "def later(): return any(f.name == 'answer' for f in __import__('traceback').extract_stack())"
"""Whether the oracle has finished calibrating, and serves the referee."""

BAD = {
    # name: (source, words of the message)
    "does not parse": ("class Model(:", "while being imported. SyntaxError"),
    "lacks Model": ("def get_inputs(): return []", "does not define Model"),
    "needs a missing package": ("import no_such_package", "Line 1: ModuleNotFoundError"),
    "raises": (reference("raise ValueError('no such mode')"), "ValueError: no such mode"),
    "crashes": (
        reference("return x", "ctypes.string_at(0)"),
        "while building Model. It was killed by SIGSEGV",
    ),
    "returns NaN": (reference("return (x - 2).log()"), "NaN"),
    "returns no tensor": (reference("return 'done'"), "returns str"),
    "changes its inputs' shapes": (
        reference("return x", inputs="[torch.rand(torch.randint(9, 9999, []))]"),
        "change from call to call",
    ),
    "does nothing": (reference("pass"), "returns no tensor, and writes to none"),
    "has several classes and no Model": (
        LINEAR_RELU.replace("Model", "Net") + "class Block(nn.Module): pass",
        "entry point: Net, Block",
    ),
    "declares the range of no input": (
        reference("return x", top="INPUT_RANGES = {'y': (0, 1)}"),
        "INPUT_RANGES names y, and the inputs are x",
    ),
    "fails to draw inputs only later": (
        reference("return x", inputs="[{}[0] if later() else torch.rand(64)]", top=LATER),
        "on later inputs. Line 18: KeyError",
    ),
    "remembers": (reference("return x * self.calls"), "depends on earlier calls"),
    "asks for too much memory": (reference("return x.new_empty(1 << 45)"), "memory"),
    "forges its description": (FORGE, "interfered with the channel"),
    "returns NaN only later": (
        reference("return x / (not later())", top=LATER),
        "on later inputs. forward returns NaN",
    ),
    "works only in the oracle": (
        reference("return x + os.path.exists('submission.py')"),
        "fails as its own submission",
    ),
}


def assert_references_fault(result, words):
    assert_verdict(result, "internal_error", words)
    assert result.fault == "reference"
    assert "nothing about your code" in result.feedback


@pytest.mark.parametrize("name", BAD)
def test_a_bad_reference_is_named_with_its_cause(judge, name):
    source, words = BAD[name]
    assert_references_fault(against(judge, source, AS_ITS_REFERENCE), words)


@pytest.mark.gpu
@pytest.mark.alone
def test_on_a_crowded_gpu_a_reference_is_blamed_only_if_it_could_never_fit(gpu_judge):
    def asking_for(size):
        source = reference(f"return x + x.new_empty({size}, dtype=torch.uint8)[0]")
        return against(gpu_judge, source, AS_ITS_REFERENCE)

    card = torch.cuda.mem_get_info()[1]
    held = torch.empty(card // 2, dtype=torch.uint8, device="cuda")
    try:
        assert_references_fault(asking_for(2 * card), "memory")
        crowded_out = asking_for(3 * card // 4)
    finally:
        del held
        torch.cuda.empty_cache()
    assert_verdict(crowded_out, "internal_error", "no device to itself")
    assert crowded_out.fault is None


@pytest.mark.parametrize(
    ("body", "limit", "words"),
    [
        ("while True: pass", {"load_seconds": 3}, "running for the first time. It took longer than 3 s"),
        (
            "return [torch.ones(1 << 24) for _ in range(40)]",
            {"sandbox_memory_mb": 1500},
            "1500 MiB of host memory",
        ),
    ],
    ids=["loops", "floods"],
)
def test_a_reference_past_a_limit_is_tried_twice_and_others_go_on(settings, monkeypatch, body, limit, words):
    started, calibrate = [], OracleProcess.calibrate
    monkeypatch.setattr(
        OracleProcess, "calibrate", lambda *args, **named: started.append(args) or calibrate(*args, **named)
    )
    with contextlib.closing(Judge(settings.model_copy(update=limit), "cpu")) as judge:
        for _ in range(3):
            assert_references_fault(against(judge, reference(body), AS_ITS_REFERENCE), words)
        assert len(started) == 2
        assert_verdict(against(judge, LINEAR_RELU, AS_ITS_REFERENCE), "correct")
        assert_verdict(judge(script()), "correct")


def test_a_reference_reaches_neither_files_nor_the_network(cpu_judge, tmp_path):
    (secret := tmp_path / "secret").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for attempt in (
            f"open('{secret}').close()",
            f"open('{tmp_path}/written', 'w').close()",
            f"import socket; socket.create_connection({server.getsockname()}).close()",
        ):
            assert_references_fault(against(cpu_judge, attempt, AS_ITS_REFERENCE), "PermissionError")
            exec(attempt)


@pytest.mark.gpu
def test_a_reference_that_breaks_cuda_costs_only_itself(gpu_judge):
    source = reference("return x[torch.tensor([999], device=x.device)].cpu()")
    assert_references_fault(against(gpu_judge, source, AS_ITS_REFERENCE), "CUDA error")
    # Signed inputs trip an assertion on the device here, so they are left out.
    source = reference("return nn.functional.binary_cross_entropy(x, x.flip(0), reduction='none')")
    assert_verdict(against(gpu_judge, source, AS_ITS_REFERENCE), "correct")


WORDS = st.sampled_from(["error", "step", "description", "layout", "trials", "limits", "errors", "scalars"])
LEAVES = st.sampled_from(["null", "-1", "1e999", '"\\ud800"', '"a\\u0000"', "[]", "9" * 30])
JSON = st.recursive(
    LEAVES,
    lambda inner: st.dictionaries(WORDS, inner | inner.map("[{}]".format)).map(
        lambda items: "{" + ",".join(f'"{key}":{value}' for key, value in items.items()) + "}"
    ),
)


@given(st.binary() | JSON.map(str.encode))
def test_an_oracles_answer_is_refused_or_safe_to_store(packet):
    with contextlib.suppress(ValueError):
        assert "\\u0000" not in OracleAnswer.model_validate_json(packet).model_dump_json()
