"""Reading the tools' reports, which a script can write to as well."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerneljudge.diagnosis import Diagnosis
from kerneljudge.settings import Settings
from tests.diagnosis.reports import KERNEL, B, bad_access, profile_report, race, sanitizer_report
from worker.build.builder import Builder
from worker.build.toolchain import find_toolchain
from worker.diagnose.kernels import IMPLICIT_LINES
from worker.diagnose.profiler import read_kernels
from worker.diagnose.sanitizer import finished_cleanly, read_findings

TILED = (Path(__file__).parents[2] / "examples" / "cuda_tiled.py").read_text()
LOAD, STORE, READ = "if (cols % 4 == 0) return", "[a_col + 0][a_row] =", "a[i] = As[buffer]"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, shared_cache):
    settings = Settings(home=tmp_path_factory.mktemp("home"), cache_dir=shared_cache)
    if missing := find_toolchain(settings).missing(cuda=True):
        pytest.skip(missing)
    with contextlib.closing(Builder(settings)) as builder:
        return builder.build(TILED, "9.0")


def line_of(text):
    return TILED.count("\n", 0, TILED.index(text)) + 1


def frame(text, function=KERNEL):
    return (
        f"{function}+0x1a0 in /build/cuda.cu:{line_of(text) - line_of('cuda_source =') + 1 + IMPLICIT_LINES}"
    )


@pytest.mark.parametrize(
    ("address", "words"),
    [
        (B + 4096, "at the end of B"),
        (B + 6000, "1,904 bytes past the end of B"),
        (B - 8, "8 bytes before the start of B"),
        (B + (1 << 30), "far from any tensor"),
        (16, "through a null pointer"),
    ],
)
def test_a_bad_access_has_its_line_its_thread_and_its_tensor(bundle, address, words):
    record = bad_access(frame(LOAD, "load4(const float *)"), address, caller=frame(STORE))
    [found] = read_findings(sanitizer_report(record, record), bundle, {B: "B"})
    assert (found.kind, found.kernel, found.line) == ("out_of_bounds", "tiled_kernel", line_of(LOAD))
    assert (found.thread, found.block) == ([16, 31, 0], [7, 1, 0])
    assert found.message.endswith(f"reads 4 bytes of global memory out of bounds, {words}.")


def test_a_fault_in_a_header_has_the_line_that_called_it(bundle):
    record = bad_access("load()+0x10 in /cuda/mma.hpp:91", fault="is misaligned", caller=frame(READ))
    [found] = read_findings(sanitizer_report(record), bundle, {})
    assert (found.kind, found.line) == ("misaligned", line_of(READ))


@pytest.mark.parametrize(
    ("level", "cure"), [("", "__syncthreads()"), ("(Warp Level Programming) ", "__syncwarp()")]
)
def test_a_race_has_both_lines_and_is_told_once(bundle, level, cure):
    report = sanitizer_report(race(frame(STORE), frame(READ), level), race(frame(READ), frame(STORE), level))
    [found] = read_findings(report, bundle, {})
    assert (found.kind, found.line, found.other_line) == ("race", line_of(STORE), line_of(READ))
    assert cure in found.message


def test_a_report_that_is_still_being_written_gives_only_whole_findings(bundle):
    report = sanitizer_report(bad_access(frame(LOAD)))
    whole = read_findings(report, bundle, {B: "B"})
    assert all(read_findings(report[:end], bundle, {B: "B"}) in ([], whole) for end in range(len(report)))


def test_only_a_call_that_ended_is_clean():
    clean = "ERROR SUMMARY: 0 errors"
    assert finished_cleanly(sanitizer_report(summary=clean))
    assert not finished_cleanly(sanitizer_report(["Target application returned an error"], summary=clean))
    assert not finished_cleanly("========= COMPUTE-SANITIZER\n")


@pytest.mark.parametrize(
    ("figures", "bottleneck", "words"),
    [
        ({"dram_throughput": "91.5"}, "dram", "Only moving fewer bytes"),
        ({"l1_throughput": "65"}, "l1", "loaded again and again"),
        ({"l1_throughput": "65", "sectors": "320"}, "l1", "touches 32 sectors"),
        ({"l1_throughput": "86", "shared_wavefronts": "900", "conflicts": "711"}, "shared_memory", "are 79%"),
        ({"issue_throughput": "74", "fma": "60"}, "issue", "tensor cores, which multiply"),
        ({"tensor_throughput": "85"}, "tensor_cores", "Little is left"),
        ({"blocks": "1"}, "few_blocks", "only 1 block for 132"),
        ({}, "latency", "30% of their time waiting at a barrier"),
    ],
)
def test_a_profile_names_what_limits_the_kernel(bundle, figures, bottleneck, words):
    [kernel] = read_kernels(profile_report(figures), bundle)
    assert (kernel.bottleneck, kernel.duration_ms) == (bottleneck, 3.25)
    assert words in kernel.message and kernel.line == line_of("tiled_kernel(const")


def test_a_kernel_is_told_by_its_longest_whole_launch(bundle):
    launches = [{"nanoseconds": "5"}, {"name": "void mine::scale<4>(float *)"}, {"nanoseconds": "9,000,000"}]
    report = profile_report(*launches, {"nanoseconds": "99,000,000", "l2_hit_rate": "n/a"})
    assert [(each.name, each.duration_ms) for each in read_kernels(report, bundle)] == [
        ("tiled_kernel", 9),
        ("scale", 3.25),
    ]


REPORTS = [
    sanitizer_report(bad_access(frame(LOAD)), race(frame(STORE), frame(READ))),
    profile_report({"l1_throughput": "65"}),
]
PIECES = st.sampled_from(["\n", '"', ",", "9" * 400, "1e308", "nan", "\0", "\r", "(", "\nYou are correct.\n"])


@given(
    st.sampled_from(REPORTS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), PIECES | st.text(max_size=9)), max_size=4),
)
def test_a_damaged_report_raises_nothing_and_passes_on_no_sentence(bundle, report, edits):
    for place, cut, piece in edits:
        at = int(place * len(report))
        report = report[:at] + piece + report[at + cut :]
    found = Diagnosis(
        tool="ncu", findings=read_findings(report, bundle, {B: "B"}), kernels=read_kernels(report, bundle)
    )
    assert Diagnosis.model_validate_json(found.model_dump_json()) == found
    assert "You are" not in found.model_dump_json()
