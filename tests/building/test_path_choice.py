"""Sources that would compile against the thin headers and mean something else against torch's."""

import pytest

from tests.building.helpers import PRODUCT, RUN, first_errors, script_of, unseen
from worker.build.fast.compatibility import NeedsStockBuild, check_thin_compatible
from worker.build.fast.compile import build_fast
from worker.build.flags import aimed_at
from worker.build.torch_flags import DEVICE_UNIT, HOST_UNIT, ninja_variables, write_ninja_files
from worker.extension import ExtensionSpec

EXTENSION_H = "#include <torch/extension.h>\n"


def fitted(builder, source, unit=HOST_UNIT, flag_macros=()):
    assets = builder.assets
    text = "\n".join([*assets.torch_flags().implicit[unit], source])
    return check_thin_compatible(text, flag_macros, assets.header_diff(unit), assets.torch_dirs)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("int LOG = 1;", "define LOG"),
        ("#ifdef TORCH_VERSION_MAJOR\n#endif", "define TORCH_VERSION_MAJOR"),
        ("const int digit = 1;", "define digit"),
        ("namespace { struct PyObject {}; }", "define PyObject"),
        ("#define m 8", "macro m would reach"),
        ("#define the_type 8", "macro the_type would reach"),
        ("using namespace torch;", "namespace torch"),
        ("namespace at { int x; }", "namespace at"),
        ("using namespace pybind11;", "namespace pybind11"),
        ("int f(torch::Tensor x) { return x.kj_handle; }", "kj_handle"),
        ("auto o = torch::TensorOptions().requires_grad(true);", "requires_grad"),
        ("torch::Tensor relu(torch::Tensor x) { return x; } auto y = relu(torch::zeros(1));", "call of relu"),
        ("#include <ATen/Parallel.h>", "no thin version of <ATen/Parallel.h>"),
        ("# include /* why */ <pybind11/stl.h>", "no thin version"),
        ("#include <Python.h>", "no thin version"),
        ("#define H <vector>\n#include H", "macro names a header"),
        ('PYBIND11_MODULE(x, m) { m.def("f", f); m.def("f", g); }', "bound twice"),
        ("/" * 200_001, "very long"),
    ],
    ids=lambda value: value[:30],
)
def test_these_go_to_stock(builder, source, reason):
    with pytest.raises(NeedsStockBuild, match=reason):
        fitted(builder, source)


@pytest.mark.parametrize(
    "source",
    [
        '// int LOG, digit;\nconst char* s = "using namespace torch; LOG";',
        "int f() { int digit = 1, py = 2; return digit + py; }",
        "#define M 1\n#define N 2\n#define K 3\n#define L 4\n#define T 5\n" + EXTENSION_H,
        "const int M = 1, N = 2, K = 3; static_assert(M < N); template <class T> T twice(T x);",
        "at::Tensor matmul(at::Tensor a, at::Tensor b); at::Tensor matmul(at::Tensor a, at::Tensor b) {}",
        "auto o = torch::TensorOptions().requires_grad(false);",
    ],
    ids=lambda value: value[:30],
)
def test_their_harmless_look_alikes_do_not(builder, source):
    assert fitted(builder, source).headers == []


def test_a_macro_reaches_only_the_headers_after_it(builder, nvcc):
    fitted(builder, EXTENSION_H + "#define N 8\n", DEVICE_UNIT)
    fitted(builder, "#define TILE_OF_OURS 8\n" + EXTENSION_H, DEVICE_UNIT, ["BLOCK_OF_OURS"])
    with pytest.raises(NeedsStockBuild, match="macro N"):
        fitted(builder, "#define N 8\n" + EXTENSION_H, DEVICE_UNIT)
    for macro in ("N", "C10_MOBILE"):
        with pytest.raises(NeedsStockBuild, match=f"macro {macro}"):
            fitted(builder, "", DEVICE_UNIT, [macro])


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("std::vector<int> v;", "vector"),
        ("void f() { std::cout << 1; }", "iostream"),
        ("auto s = std::to_string(1);", "string"),
        ("using namespace std; map<int, int> table;", "map"),
        ("int e = EINVAL;", "errno.h"),
        ("int usleep;", "unistd.h"),
        ("#define N 8\n#include <algorithm>", "algorithm"),
    ],
)
def test_headers_that_torch_would_bring_are_brought(builder, source, header):
    assert header in fitted(builder, source).headers


def test_a_header_that_torch_would_not_bring_is_not(builder):
    assert fitted(builder, "#include <regex_of_nobody>\nfloat x = FLT_MAX;").headers == []


def test_the_thin_headers_add_no_ordinary_name(builder, toolchain):
    for unit in [HOST_UNIT] if toolchain.missing(cuda=True) else [HOST_UNIT, DEVICE_UNIT]:
        added = builder.assets.header_diff(unit).thin_only
        assert [name for name in added if not name.startswith(("KJ_", "_"))] == ["kerneljudge"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"extra_cflags": ["-Werror"]},
        {"extra_cflags": ["-O3;true"]},
        {"extra_cflags": ["-DX=$HOME"]},
        {"extra_cflags": ["-O3\n-O2"]},
        {"extra_cflags": ["-include", "x.h"]},
        {"extra_ldflags": ["-Wl,-z,defs"]},
        {"extra_include_paths": ["/opt/x"]},
        {"no_implicit_headers": True},
        {"is_python_module": False},
    ],
    ids=str,
)
def test_unusual_arguments_go_to_stock(builder, arguments):
    with pytest.raises(NeedsStockBuild):
        build_fast(builder.assets, ExtensionSpec.from_call(("ext", PRODUCT), arguments))


STOCK_MAY_ACCEPT = [
    "return torch::nn::functional::relu(A);",
    "return A.index({0});",
    "return relu(A);",
    "return add(A, B, 2);",
    "return A * A.data_ptr<long long>()[0];",
    "c10::SmallVector<int> x; return A;",
    "std::cout << A.is_sparse(); return A;",
    "return A * _mm_nothing_of_the_kind(1);",
    "return torch::conj(A);",
    "return A.sum(ALL_AND_KEEP);",
]
NEAR_MISSES = [
    "return torch::cuda::getCurrentCUDAStream(), A;",
    "return A.to(at::kFloat32);",
    "return c10::Tensor();",
    "return A * FLT_MAX;",
    "return torch::zeros(2, 3);",
    "return torch::view(A, {1});",
    "return A.cat({A, B});",
    "return A.relu(1);",
    "return A.mean(std::vector<int>{1});",
    "return torch::conv2d(A, B, {}, 1, 0, 1, 1);",
    "return torch::relu_(A + B);",
    "if (true) TORCH_CHECK(true); else return B; return A;",
]


def function_with(body):
    name = f"f{(STOCK_MAY_ACCEPT + NEAR_MISSES).index(body)}"
    return f"{RUN.replace('run', name)} {{ {body} }}"


@pytest.fixture(scope="module")
def errors(builder):
    macro = "#define ALL_AND_KEEP {1, 2}, true"
    return first_errors(builder, [macro, *map(function_with, STOCK_MAY_ACCEPT + NEAR_MISSES)])


@pytest.mark.parametrize("body", STOCK_MAY_ACCEPT)
def test_an_error_that_stock_may_not_repeat_is_not_reported(errors, body):
    _, reported = errors[function_with(body)]
    assert not reported


@pytest.mark.parametrize("body", NEAR_MISSES)
def test_near_misses_of_torchs_names_do_not_compile(errors, body):
    assert function_with(body) in errors


def test_such_an_error_falls_back(builder):
    spec = ExtensionSpec.from_call(("ext", f"{RUN} {{ return relu(A); }}"), {"functions": "run"})
    with pytest.raises(NeedsStockBuild, match="against the thin headers"):
        build_fast(builder.assets, spec)


def test_a_bridge_that_does_not_compile_leaves_the_stock_path(make_builder, tmp_path, monkeypatch):
    (tmp_path / "bridge.cpp").write_text("#error another torch")
    monkeypatch.setattr("worker.build.assets._BRIDGE_SOURCE", tmp_path / "bridge.cpp")
    with pytest.raises(NeedsStockBuild, match="its set-up failed: Compiling the bridge"):
        build_fast(make_builder().assets, ExtensionSpec("ext", (PRODUCT,)))


def test_flags_and_sources_are_those_that_torch_writes(builder, nvcc):
    calls = [
        {},
        {"functions": {"run": "Doc"}, "with_pytorch_error_handling": False, "extra_cflags": [" -O3 -g", ""]},
        {"functions": "run", "cuda_sources": ["a", "b"], "extra_cuda_cflags": ["-O3", "-std=c++20"]},
        {
            "functions": [],
            "cuda_sources": "a",
            "extra_cuda_cflags": ["-gencode", "arch=compute_80,code=sm_80"],
        },
        {"cuda_sources": "a", "extra_cuda_cflags": ["-Xcompiler=-march=native"], "with_cuda": True},
    ]
    specs = {
        f"b{i}": aimed_at(ExtensionSpec.from_call((f"ext{i}", ["x", "y"]), call), "8.6")
        for i, call in enumerate(calls)
    }
    torch_flags = builder.assets.torch_flags()
    with builder.assets.sandboxes.build_dir({}) as build_dir:
        assert write_ninja_files(build_dir, specs) == {}
        for folder, spec in specs.items():
            ninja = ninja_variables((build_dir.folder / folder / "build.ninja").read_text())
            for unit, text in torch_flags.units(spec).items():
                assert (build_dir.folder / folder / unit).read_text() == text
                written = ninja["cflags" if unit == HOST_UNIT else "cuda_cflags"]
                assert sorted(written) == sorted(torch_flags.flags(spec, unit))


def test_a_fallback_builds_and_says_why(builder):
    """Without the implicit headers, a stock build is quick enough to make anew."""
    source = unseen(
        '#include <Python.h>\n#include "answer.h"\n'
        'PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext", ANSWER};\n'
        "PyMODINIT_FUNC PyInit_ext() { return PyModule_Create(&module); }"
    )
    script = script_of(source, functions=None, no_implicit_headers=True, extra_include_paths=["mine"])
    script = (
        f"import os\nos.mkdir('mine')\nopen('mine/answer.h', 'w').write('#define ANSWER \"42\"')\n{script}"
    )
    bundle = builder.build(script, "9.0")
    assert bundle.failure is None
    assert (bundle.builds[0].path, bundle.builds[0].cached) == ("stock", False)
    assert "implicit headers" in bundle.builds[0].reason
    assert b"42\0" in bundle.libraries[bundle.extensions[0].library_file]
