"""Answers in three sections. Those without kernels run on the CPU device."""

from dataclasses import replace

import pytest

from common.extract import extract_script
from common.extract.sections import Sections
from kerneljudge.result import Verdict
from tests.building.helpers import line_of
from tests.building.section_samples import BINDINGS, KERNELS, REFERENCE, answer
from tests.judge import assert_verdict
from worker.build.libraries import find_libraries

needs_tvm_ffi = pytest.mark.skipif(
    "TVM-FFI" not in {library.name for library in find_libraries()}, reason="apache-tvm-ffi is not installed"
)
BOTH = ["pybind", pytest.param("tvm_ffi", marks=needs_tvm_ffi)]


def changed(binding, old, new, on_gpu=True):
    text = answer(binding, on_gpu)
    assert text.count(old) == 1
    return extract_script(text.replace(old, new))


@pytest.mark.parametrize("binding", BOTH)
def test_the_script_imports_what_its_bindings_export(cpu_judge, binding):
    result = cpu_judge(answer(binding, on_gpu=False), reference=REFERENCE)
    assert_verdict(result, "correct")
    assert (result.implementation, result.ranked) == ("custom", True)
    assert [build.path for build in result.builds] == ["fast" if binding == "pybind" else "stock"]


@pytest.mark.parametrize("binding", BOTH)
def test_an_exception_is_placed_in_its_section(cpu_judge, binding):
    script = changed(binding, "_extension.shifted(", "_extension.absent(", on_gpu=False)
    result = cpu_judge(script, reference=REFERENCE)
    line, within = line_of(script, "absent"), line_of(Sections.of(script).model, "absent")
    assert result.message.startswith(f"Line {line} (line {within} of MODEL_NEW): AttributeError")
    assert "_extension.absent(" in result.feedback


@pytest.mark.parametrize("binding", BOTH)
def test_kernels_are_built_for_the_gpu(builder, nvcc, binding):
    bundle = builder.build(extract_script(answer(binding)), "9.0")
    assert not bundle.failure and bundle.needs_gpu
    assert [kernel.name for kernel in bundle.builds[0].kernels] == ["shift_kernel"]
    assert bundle.builds[0].path == ("fast" if binding == "pybind" else "stock")


def test_kernels_may_include_torch_and_bindings_may_define_the_module(builder, nvcc):
    bindings = BINDINGS["pybind"].replace(
        "void bind(pybind11::module& m)", "PYBIND11_MODULE(cuda_extension, m)"
    )
    kernels = (
        f"#include <torch/extension.h>\n{KERNELS}int64_t size(torch::Tensor x) {{ return x.numel(); }}\n"
    )
    sections = Sections.of(extract_script(answer("pybind")))
    script = replace(sections, kernels=kernels, bindings=bindings.replace("REGISTER_BINDING", "//")).script
    bundle = builder.build(script, "9.0")
    assert not bundle.failure and bundle.builds[0].path == "fast"


@pytest.mark.parametrize(
    ("binding", "old", "new", "section", "words"),
    [
        ("pybind", "x[i] * x[i] + by", "x[i] * x[i] + broken", "CUDA_KERNELS", "undefined"),
        ("pybind", "empty_like(x);", "empty_like(broken);", "APPLY_BINDINGS", "not declared"),
        ("pybind", "(shifted, bind);", "(broken, bind)", "APPLY_BINDINGS", "';'"),
        ("pybind", "(self, x):", "(self, broken x):", "MODEL_NEW", "SyntaxError"),
        pytest.param("tvm_ffi", "x.numel()", "broken", "APPLY_BINDINGS", "not declared", marks=needs_tvm_ffi),
    ],
)
def test_a_compile_error_is_placed_in_its_section(builder, nvcc, binding, old, new, section, words):
    script = changed(binding, old, new)
    bundle = builder.build(script, "9.0")
    line = line_of(script, "broken")
    within = line - line_of(script, f"### {section}") - 1
    assert (bundle.failure.verdict, bundle.failure.diagnostics[0].line) == (Verdict.COMPILE_ERROR, line)
    assert bundle.failure.message.startswith(f"Line {line} (line {within} of {section}): ")
    assert words in bundle.failure.message
    assert binding == "tvm_ffi" or "stock" not in [build.path for build in bundle.builds]


def test_a_launcher_that_the_sections_declare_differently(builder, nvcc):
    sections = Sections.of(extract_script(answer("pybind")))
    bundle = builder.build(replace(sections, kernels=KERNELS.replace('extern "C" ', "")).script, "9.0")
    assert bundle.failure.verdict == Verdict.COMPILE_ERROR
    assert "'launch' is declared but never defined" in bundle.failure.message


def test_a_judge_without_tvm_ffi_does_not_blame_the_answer(make_builder, monkeypatch):
    builder = make_builder()
    monkeypatch.setattr(builder.assets, "toolchain", replace(builder.assets.toolchain, libraries=()))
    failure = builder.build(extract_script(answer("tvm_ffi", on_gpu=False)), "9.0").failure
    assert failure.verdict == Verdict.INTERNAL_ERROR and "pip install apache-tvm-ffi" in failure.message


@pytest.mark.gpu
@pytest.mark.parametrize("binding", BOTH)
def test_on_a_gpu(gpu_judge, binding):
    right = gpu_judge(answer(binding), reference=REFERENCE)
    assert_verdict(right, "correct")
    assert (right.implementation, right.ranked) == ("custom", True)
    assert_verdict(gpu_judge(changed(binding, "+ by;", "- by;"), reference=REFERENCE), "wrong_answer")
