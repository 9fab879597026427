"""Reading the tools' reports, which a script can write to as well."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.extract import extract_script
from common.settings import Settings
from kerneljudge.diagnosis import Diagnosis
from tests.diagnosis.reports import B_BYTES, B, changed_profile, first_record, recorded
from worker.build.builder import Builder
from worker.build.bundle import Bundle
from worker.build.toolchain import find_toolchain
from worker.diagnose.profiler import read_kernels
from worker.diagnose.sanitizer import finished_cleanly, read_findings

EXAMPLES = Path(__file__).parents[2] / "examples"
TILED = (EXAMPLES / "cuda_tiled.py").read_text()
STORE, READ = "[a_col + 0][a_row] =", "a[i] = As[buffer]"
BUG, RACE = "memcheck_index_bug", "racecheck_no_barriers"


@pytest.fixture(scope="module")
def build(tmp_path_factory, shared_cache):
    settings = Settings(home=tmp_path_factory.mktemp("home"), cache_dir=shared_cache)
    if missing := find_toolchain(settings).missing(cuda=True):
        pytest.skip(missing)
    with contextlib.closing(Builder(settings)) as builder:
        yield lambda script: builder.build(script, "9.0")


@pytest.fixture(scope="module")
def bundle(build):
    return build(TILED)


def line_of(text, script=TILED):
    return script.count("\n", 0, script.index(text)) + 1


def test_the_index_bug_is_traced_to_its_load_of_b(build, responses):
    script = extract_script((responses / "problem6_index_bug.txt").read_text())
    [found] = read_findings(recorded(BUG), build(script), {B: "B"})
    assert (found.kind, found.kernel) == ("out_of_bounds", "matrixMulKernel")
    assert (found.thread, found.block) == ([16, 31, 0], [7, 3, 0])
    assert "= B[" in script.split("\n")[found.line - 1]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        (B + B_BYTES, "at the end of B"),
        (B + B_BYTES + 1904, "1,904 bytes past the end of B"),
        (B - 8, "8 bytes before the start of B"),
        (B + (1 << 30), "far from any tensor"),
        (16, "through a null pointer"),
    ],
)
def test_a_bad_access_is_placed_beside_its_tensor(bundle, address, words):
    [found] = read_findings(first_record(BUG, (hex(B + B_BYTES), hex(address))), bundle, {B: "B"})
    assert found.message.endswith(f"reads 4 bytes of global memory out of bounds, {words}.")


@pytest.mark.parametrize("words", ["Address", "Access at", "Access to"])
def test_each_release_of_the_tool_words_the_address_its_own_way(bundle, words):
    [found] = read_findings(first_record(BUG, ("Access to", words)), bundle, {B: "B"})
    assert found.message.endswith("at the end of B.")


def test_a_fault_in_a_device_function_has_its_own_line_and_the_kernels_name(bundle):
    caller = "/build/cuda.cu:37\n=========         Device Frame: tiled_kernel(int)+0x3770 in cuda.cu:52"
    moved = ("matrixMulKernel", "load4"), ("cuda.cu:35", caller), (str(B_BYTES), f"{B_BYTES:,}")
    [found] = read_findings(first_record(BUG, *moved), bundle, {B: "B"})
    assert (found.kernel, found.line) == ("tiled_kernel", line_of(STORE))
    assert found.message.endswith("at the end of B.")


def test_a_fault_in_a_header_has_the_line_that_called_it(bundle):
    caller = "mma.hpp:91\n=========         Device Frame: tiled_kernel(int)+0x3770 in cuda.cu:52"
    report = first_record(BUG, ("out of bounds", "misaligned"), ("cuda.cu:35", caller))
    [found] = read_findings(report, bundle, {})
    assert (found.kind, found.kernel, found.line) == ("misaligned", "tiled_kernel", line_of(READ))


@pytest.mark.parametrize("level", ["Warning: (Warp Level Programming)", "Error:"])
def test_a_race_has_both_lines_and_is_told_once(bundle, level):
    swapped = first_record(RACE, (".cu:37", ".cu:x"), (".cu:52", ".cu:37"), (".cu:x", ".cu:52"))
    report = (recorded(RACE) + swapped).replace("Warning: (Warp Level Programming)", level)
    [found] = read_findings(report, bundle, {})
    assert (found.kind, found.line, found.other_line) == ("race", line_of(STORE), line_of(READ))
    # Every recorded pair of threads shares a warp, yet __syncwarp() would not mend this kernel.
    assert found.message.endswith("with no barrier such as __syncthreads() between them.")


def test_a_report_that_is_still_being_written_gives_only_whole_findings(bundle):
    report = first_record(BUG)
    [whole] = read_findings(report, bundle, {B: "B"})
    assert all(read_findings(report[:end], bundle, {B: "B"}) in ([], [whole]) for end in range(len(report)))


def test_only_a_call_that_ended_is_clean():
    clean = recorded("memcheck_clean")
    assert finished_cleanly(clean)
    assert not finished_cleanly(f"========= Target application returned an error\n{clean}")
    assert not any(map(finished_cleanly, (clean.partition("ERROR")[0], recorded(BUG), recorded(RACE))))


@pytest.mark.parametrize(
    ("example", "name", "ms", "bottleneck", "words"),
    [
        ("cuda_naive", "naive_kernel", 25.372512, "l1", "loaded again and again"),
        ("cuda_tiled", "tiled_kernel", 3.216832, "issue", "tensor cores, which multiply"),
        ("cuda_tensor_core", "tf32_kernel", 1.71568, "latency", "31% of their time waiting for the previous"),
        ("triton_matmul", "matmul_kernel", 1.679904, "shared_memory", "conflicts are 79%"),
        ("rms_norm/triton_rows", "rms_norm_kernel", 0.173248, "dram", "Only moving fewer bytes"),
    ],
)
def test_each_example_gets_its_account(example, name, ms, bottleneck, words):
    script = (EXAMPLES / f"{example}.py").read_text()
    [kernel] = read_kernels(recorded(f"ncu_{Path(example).name}"), Bundle(script, "9.0"))
    assert (kernel.name, kernel.duration_ms, kernel.bottleneck) == (name, ms, bottleneck)
    assert words in kernel.message and kernel.line == line_of(f"{name}(", script)


@pytest.mark.parametrize(
    ("example", "figures", "bottleneck", "words"),
    [
        ("cuda_naive", {"sectors": "320", "loads": "10"}, "l1", "touches 32 sectors"),
        ("cuda_tensor_core", {"tensor_throughput": "85"}, "tensor_cores", "Little is left"),
        ("triton_rows", {"dram_throughput": "85", "l2_throughput": "90"}, "dram", "fewer bytes"),
        ("triton_rows", {"dram_throughput": "62", "l2_throughput": "90"}, "l2", "again and again"),
        ("cuda_tensor_core", {"blocks": "1"}, "few_blocks", "only 1 block for 132"),
        ("cuda_tensor_core", {"barrier": "1000000"}, "latency", "100% of their time waiting at a barrier"),
    ],
)
def test_other_figures_give_another_account(bundle, example, figures, bottleneck, words):
    [kernel] = read_kernels(changed_profile(f"ncu_{example}", figures), bundle)
    assert kernel.bottleneck == bottleneck and words in kernel.message


def test_a_kernel_is_told_by_its_longest_whole_launch(bundle):
    launches = [{"nanoseconds": "5"}, {"name": "void mine::scale<4>(float *)"}, {"nanoseconds": "9,000,000"}]
    report = changed_profile("ncu_cuda_tiled", *launches, {"nanoseconds": "99000000", "l2_hit_rate": "n/a"})
    assert [(each.name, each.duration_ms) for each in read_kernels(report, bundle)] == [
        ("tiled_kernel", 9),
        ("scale", 3.216832),
    ]


REPORTS = [first_record(BUG), first_record(RACE), recorded("ncu_cuda_naive")]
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
