"""Compile errors: reported at once when they are plainly the script's own, at the script's line."""

import pytest

from common.extract import extract_script
from kerneljudge.result import Verdict
from tests.building.faults import DEVICE_FAULTS, HOST_FAULTS
from tests.building.helpers import IMPORTS, MODEL, PRODUCT, RUN, first_errors, line_of, script_of
from worker.build.diagnostics import CompileError, read_errors


def padded(fault):
    return f"{PRODUCT}\n\n\n\n{fault}\n"


def assert_failed_fast(bundle, script, line_text, words):
    assert bundle.failure.verdict == Verdict.COMPILE_ERROR
    assert bundle.builds[0].path == "fast"
    line = line_of(script, line_text)
    assert bundle.failure.diagnostics[0].line == line
    assert bundle.failure.message.startswith(f"Line {line}: ")
    assert words in bundle.failure.message
    assert "kerneljudge" not in bundle.failure.message


@pytest.fixture(scope="module")
def host_errors(builder):
    return first_errors(builder, [fault for fault, _ in HOST_FAULTS.values()])


@pytest.fixture(scope="module")
def device_errors(builder, nvcc):
    return first_errors(builder, [fault for fault, _ in DEVICE_FAULTS.values()], cuda=True)


@pytest.mark.parametrize(("fault", "words"), HOST_FAULTS.values(), ids=HOST_FAULTS)
def test_host_errors_are_the_scripts_own(host_errors, fault, words):
    message, reported = host_errors[fault]
    assert words in message and reported


@pytest.mark.parametrize(("fault", "words"), DEVICE_FAULTS.values(), ids=DEVICE_FAULTS)
def test_device_errors_are_the_scripts_own(device_errors, fault, words):
    message, reported = device_errors[fault]
    assert words in message and reported


def test_a_header_that_is_not_there(builder):
    script = script_of(padded("#include <torch/no_such_header.h>"))
    assert_failed_fast(builder.build(script, "9.0"), script, "no_such_header", "No such file")


def test_a_device_error_fails_fast_and_in_torchs_words(builder, nvcc):
    fault, _ = DEVICE_FAULTS["named result"]
    script = script_of(f"{RUN};", padded(fault))
    assert_failed_fast(builder.build(script, "9.0"), script, fault, "std::tuple<at::Tensor, at::Tensor>")


def test_a_function_that_is_not_declared(builder):
    script = script_of(functions=["run", "missing_one"])
    assert_failed_fast(
        builder.build(script, "9.0"), script, "functions=", "needs a declaration in cpp_sources"
    )


def test_a_function_that_is_not_defined(builder):
    script = script_of(f"{RUN};")
    assert_failed_fast(builder.build(script, "9.0"), script, f"{RUN};", "declared but never defined")


def test_two_module_definitions(builder):
    script = script_of(f'{PRODUCT}\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{ m.def("run", run); }}')
    assert_failed_fast(builder.build(script, "9.0"), script, "PYBIND11_MODULE", "redefinition")


def test_a_library_that_is_not_there(builder):
    script = script_of(extra_ldflags=["-lnosuchlibrary"])
    assert_failed_fast(builder.build(script, "9.0"), script, "-lnosuch", "cannot find -lnosuchlibrary")


def test_too_much_shared_memory(builder, nvcc):
    kernel = "__global__ void hoard(int* x) { __shared__ int s[99999]; s[*x] = 1; *x = s[x[1]]; }"
    script = script_of(f"{RUN};", padded(kernel))
    assert_failed_fast(builder.build(script, "9.0"), script, "hoard", "too much shared data")


@pytest.mark.parametrize("name", ["my-kernel", "/etc/x", "../x", "", "a b"])
def test_names_that_no_module_can_have(builder, name):
    script = script_of(name=name)
    assert_failed_fast(builder.build(script, "9.0"), script, "name=", "cannot name a module")


def test_the_line_is_found_among_equal_lines_and_in_formatted_text(builder):
    script = f'''{IMPORTS}size = 4
source = f"""
int good(int x) {{{{
  return x + {{size}};
}}}}
int bad(int y) {{{{
  return x + {{size}};
}}}}
"""
ext = load_inline("ext", source, functions="good"){MODEL}'''
    assert builder.build(script, "9.0").failure.diagnostics[0].line == line_of(script, "int bad") + 1


@pytest.mark.parametrize(
    ("name", "blamed", "words"),
    [
        ("problem2_cxx14.txt", 'extra_cflags=["-std=c++14"]', "--repair"),
        ("problem6_cxx14.txt", 'extra_cflags=["-std=c++14"]', "--repair"),
        ("problem9_assert.txt", "assert(N_dim == N,", 'macro "assert"'),
    ],
)
def test_the_real_responses(builder, nvcc, responses, name, blamed, words):
    script = extract_script((responses / name).read_text())
    assert_failed_fast(builder.build(script, "9.0"), script, blamed, words)


def test_an_error_in_a_header_is_traced_to_the_source():
    log = (
        "/usr/include/c++/12/bits/stl_algo.h: In instantiation of 'void std::sort()':\n"
        "main.cpp:7:12:   required from here\n"
        "/usr/include/c++/12/bits/stl_algo.h:1938:50: error: no match for 'operator-'\n"
        '/opt/x/mma.h(12): error: incomplete type "fragment" is not allowed\n'
        '          detected during instantiation of "void k<T>() [with T=int]" at line 31 of cuda.cu\n'
    )
    assert read_errors(log) == [
        CompileError('incomplete type "fragment" is not allowed (in mma.h)', "cuda.cu", 31, in_header=True),
        CompileError("no match for 'operator-' (in stl_algo.h)", "main.cpp", 7, in_header=True),
    ]
