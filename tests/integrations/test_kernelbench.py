import pickle
import subprocess
import sys

import pytest
import torch

from kerneljudge import ClientError, NoWorker
from kerneljudge.integrations.kernelbench import BACKENDS, eval_kernel_against_ref
from tests.integrations.samples import (
    BROKEN_REFERENCE,
    CRASHING,
    DECOY,
    REFERENCE,
    RIGHT,
    UNCOMPILABLE,
    WRONG,
)
from tests.service.harness import REPOSITORY

pytestmark = pytest.mark.usefixtures("environment")


def evaluate(code, reference=REFERENCE, **options):
    return eval_kernel_against_ref(
        original_model_src=reference,
        custom_model_src=code,
        num_correct_trials=5,
        measure_performance=True,
        device=torch.device("cuda:3"),
        **options,
    )


def test_importing_loads_no_torch():
    check = "import sys, kerneljudge.integrations.kernelbench, kerneljudge.integrations.rewards"
    subprocess.run(
        [sys.executable, "-c", f"{check}; assert 'torch' not in sys.modules"], cwd=REPOSITORY, check=True
    )


def test_a_right_kernel_in_the_older_order_of_arguments():
    result = eval_kernel_against_ref(REFERENCE, RIGHT, 42, 5, 100, False, True, "build", 0)
    assert (result.compiled, result.correctness, result.metadata["correctness_trials"]) == (
        True,
        True,
        "(5 / 5)",
    )
    for time, stats in (
        (result.runtime, result.runtime_stats),
        (result.ref_runtime, result.ref_runtime_stats),
    ):
        assert 0 < stats["min"] <= time == stats["mean"] <= stats["max"]
    paid = result.metadata["credited_speedup"] * result.metadata["replaced_share"]
    assert result.ref_runtime / result.runtime == pytest.approx(paid, rel=2e-3)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_wrong_kernel():
    result = evaluate(WRONG)
    assert (result.compiled, result.correctness, result.runtime) == (True, False, -1.0)
    assert result.metadata["correctness_trials"] == "(0 / 5)" and result.metadata["correctness_issue"]
    assert float(result.metadata["max_difference"][0]) > 0.1


@pytest.mark.parametrize(
    ("code", "compiled", "name", "cause"),
    [
        (UNCOMPILABLE, False, "compilation_error", "slop"),
        ("Sorry.", False, "compilation_error", "No script"),
        (CRASHING, True, "runtime_error", "ZeroDivisionError"),
        (DECOY, True, "correctness_issue", "no kernel of the script's own ran"),
    ],
    ids=["uncompilable", "no code", "crashing", "decoy"],
)
def test_what_earns_nothing_says_why(code, compiled, name, cause):
    result = evaluate(code)
    assert (result.compiled, result.correctness, result.runtime) == (compiled, False, -1.0)
    assert cause in result.metadata[name] and result.metadata["decoy_kernel"] == (code == DECOY)


def test_the_precision_is_torchs_dtype():
    # The kernel reads floats, so it fails on anything else.
    assert "BFloat16" in evaluate(RIGHT, precision=torch.bfloat16).metadata["runtime_error"]
    with pytest.raises(ValueError, match="float64"):
        evaluate(RIGHT, precision=torch.float64)


def test_what_is_not_the_kernels_fault_is_raised(monkeypatch):
    with pytest.raises(ClientError, match="a_missing_package"), pytest.warns(match="ignores num_warmup"):
        evaluate(DECOY, BROKEN_REFERENCE, num_warmup=3)
    with pytest.raises(ValueError, match="hip"):
        evaluate(DECOY, backend="hip")
    monkeypatch.setitem(BACKENDS, "cute", "A library that is absent")
    with pytest.raises(ClientError, match="not installed on the judge"):
        evaluate(CRASHING, backend="cute")
    monkeypatch.delenv("KERNELJUDGE_DEVICE")
    with pytest.raises(NoWorker):
        evaluate(RIGHT)
