"""A kill from outside, such as the kernel's for memory, is not the reference's fault."""

import itertools
import os
import signal

from tests.judge import AS_ITS_REFERENCE, assert_verdict
from tests.service.harness import REPOSITORY
from worker.execute.oracle_process import OracleProcess

REFERENCE = (REPOSITORY / "examples" / "leaky_residual" / "reference.py").read_text()


def test_an_oracle_that_is_killed_in_mid_calibration_gets_another_try(cpu_judge, monkeypatch):
    hear, turns = OracleProcess._hear, itertools.count()

    def kill_after_its_first_step(oracle, *arguments):
        if next(turns) == 1:
            os.killpg(oracle.sandbox.process_group(), signal.SIGKILL)
        return hear(oracle, *arguments)

    monkeypatch.setattr(OracleProcess, "_hear", kill_after_its_first_step)
    small = REFERENCE.replace("512, 1024", "24, 40")
    assert_verdict(cpu_judge(AS_ITS_REFERENCE, problem=None, reference=small), "correct")


def test_one_that_kills_itself_each_time_is_a_bad_reference(cpu_judge):
    result = cpu_judge(
        AS_ITS_REFERENCE, problem=None, reference=f"{REFERENCE}import os; os.kill(os.getpid(), 9)"
    )
    assert result.fault == "reference" and "killed by SIGKILL" in result.message


def test_the_next_oracle_waits_without_a_reference_and_may_be_killed(cpu_judge):
    first, second = (REFERENCE.replace("512, 1024", shape) for shape in ("24, 41", "24, 42"))
    assert_verdict(cpu_judge(AS_ITS_REFERENCE, problem=None, reference=first), "correct")
    spare = cpu_judge.grader._executors[0]._processes._spare_oracle.waiting
    assert spare.started(0) and not list(spare._folder.glob("*.py"))
    os.killpg(spare.sandbox.process_group(), signal.SIGKILL)
    assert_verdict(cpu_judge(AS_ITS_REFERENCE, problem=None, reference=second), "correct")
