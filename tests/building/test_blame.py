"""No text makes a fault ours, and no fault of ours becomes the script's."""

import contextlib
import itertools
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from kerneljudge.result import Verdict
from tests.building.helpers import bare, script_of, unseen
from worker.build import builder as builder_module
from worker.build.bundle import Bundle


def test_an_odd_standard_is_a_compile_error(builder):
    failure = builder.build(bare(extra_cflags=["-std=c++²²"]), "9.0").failure
    assert failure.verdict == Verdict.COMPILE_ERROR
    assert "unrecognized command-line option" in failure.message


@pytest.mark.parametrize(
    ("breaks", "verdict"),
    [
        (lambda name, call: name == "ext", Verdict.COMPILE_ERROR),
        (lambda name, call: True, Verdict.INTERNAL_ERROR),
        (lambda name, call: call == 0, None),
    ],
    ids=["with this script", "with every script", "once"],
)
def test_a_fault_in_our_own_code(builder, monkeypatch, breaks, verdict):
    compile_extension, calls = builder_module.compile_extension, itertools.count()

    def faulty(assets, spec, arch):
        if breaks(spec.name, next(calls)):
            raise KeyError("private")
        return compile_extension(assets, spec, arch)

    monkeypatch.setattr(builder_module, "compile_extension", faulty)
    # The same control each time, so that the cache spares all but its first build.
    monkeypatch.setattr("worker.build.control.uuid.uuid4", lambda: type("Fixed", (), {"hex": "0"}))
    monkeypatch.setattr(builder.assets, "check_compilers", lambda cuda: None)
    failure = builder.build(script_of(), "9.0").failure
    assert (failure and failure.verdict) == verdict
    assert not failure or ("KeyError" in failure.message and "private" not in failure.message)


def test_python_that_takes_gigabytes_to_compile(make_builder):
    nested = "".join(f"{' ' * n}try:\n{' ' * n} if x: return\n{' ' * n}finally:\n" for n in range(1, 14))
    script = f"class ModelNew: pass\ndef f(x):\n{nested}{' ' * 14}f()"
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    failure = make_builder(sandbox_memory_mb=200).build(script, "9.0").failure
    assert failure.verdict == Verdict.OUT_OF_MEMORY
    assert "script's Python went past its limit of 200 MiB" in failure.message
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100 << 10


@pytest.mark.parametrize(
    "script",
    ["\0", "x = '\ud800'", script_of(name="\0"), bare("\0", extra_cflags=["\0"]), "ModelNew = \N{BOM}" * 9],
    ids=range(5),
)
def test_odd_characters_get_a_verdict_that_can_be_stored(builder, script):
    bundle = builder.build(script, "9.0")
    assert bundle.failure.verdict == Verdict.COMPILE_ERROR
    assert "failed twice" not in bundle.failure.message
    assert Bundle.from_bytes(bundle.to_bytes()).failure == bundle.failure


def build_and_kill(builder, script, program):
    """Kills the first process of that name which the build starts."""
    builder.prepare()
    with ThreadPoolExecutor() as pool:
        build = pool.submit(builder.build, script, "9.0")
        while not build.done():
            time.sleep(0.02)
            for child in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if child.name() == program and child.cwd().startswith(str(builder.assets.settings.home)):
                        child.kill()
                        return build.result()
    pytest.fail(f"{program} never ran")


SLOW = "#include <random>\n"


@pytest.mark.parametrize(("path", "program"), [("fast", "cc1plus"), ("stock", "c++"), ("fast", "ninja")])
def test_a_compiler_that_the_host_kills_runs_again(builder, path, program):
    script = script_of(unseen(SLOW), functions=[]) if path == "fast" else bare(SLOW)
    bundle = build_and_kill(builder, script, program)
    assert (bundle.failure, bundle.builds[0].path) == (None, path)


def test_a_host_that_is_out_of_memory_is_our_fault(builder, monkeypatch):
    monkeypatch.setattr("worker.build.artifact.kills_for_memory", itertools.count().__next__)
    failure = build_and_kill(builder, bare(SLOW), "cc1plus").failure
    assert (failure.verdict, failure.message) == (
        Verdict.INTERNAL_ERROR,
        "The machine ran out of memory during the build.",
    )
