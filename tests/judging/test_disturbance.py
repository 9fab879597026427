import subprocess
import sys

import pytest

from tests.judge import assert_verdict, script

BUSY_NEIGHBOUR = """
import torch
A = torch.randn(8192, 8192, device="cuda")
(A @ A).sum().item()
print(flush=True)
while True:
    A @ A
"""


@pytest.mark.gpu
def test_a_time_taken_beside_another_process_is_marked(gpu_judge):
    quiet = gpu_judge(script(), size="v0")
    assert not quiet.timing.disturbed
    with subprocess.Popen([sys.executable, "-c", BUSY_NEIGHBOUR], stdout=subprocess.PIPE) as neighbour:
        try:
            neighbour.stdout.readline()
            result = gpu_judge(script(), size="v0")
        finally:
            neighbour.kill()
    assert_verdict(result, "correct")
    assert result.timing.disturbed
    assert result.baseline_ms == quiet.baseline_ms
