import pytest

from kerneljudge.result import Verdict
from tests.building.helpers import PRODUCT, RUN, script_of
from worker.build.flags import oldest_standard, refused_standard
from worker.build.repair import repaired
from worker.extension import ExtensionSpec


def cuda_spec(*flags, arch_list=None):
    return ExtensionSpec("x", cuda_sources=("",), extra_cuda_cflags=flags, arch_list=arch_list)


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["-O3", "-std=c++14"], ["-O3"]),
        (["--std", "c++11", "-O3"], ["-O3"]),
        (["-O3 -arch=sm_35 --use_fast_math"], ["-O3", "--use_fast_math"]),
        (["-gencode", "arch=compute_80,code=sm_80", "-Xptxas", "-v"], ["-Xptxas", "-v"]),
        (["-gencode=arch=compute_35,code=sm_35", "-gencode=arch=compute_90,code=sm_90"], 1),
        (["-arch=sm_100"], []),
        (["-arch=compute_80", "-code=sm_80"], []),
    ],
)
def test_unusable_flags_are_dropped(toolchain, nvcc, flags, kept):
    spec, dropped = repaired(cuda_spec(*flags), "9.0", toolchain)
    assert list(spec.extra_cuda_cflags) == (flags[1:] if kept == 1 else kept)
    assert dropped


@pytest.mark.parametrize(
    "spec",
    [
        cuda_spec("-O3", "-std=c++20", ""),
        cuda_spec("-arch=sm_80"),
        cuda_spec("-arch=sm_90a"),
        cuda_spec("-arch=native"),
        cuda_spec("-gencode=arch=compute_80,code=compute_80"),
        cuda_spec("-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"),
        cuda_spec(arch_list="8.0+PTX"),
    ],
    ids=range(7),
)
def test_what_runs_on_the_gpu_is_left_alone(toolchain, nvcc, spec):
    assert repaired(spec, "9.0", toolchain) == (spec, [])


def test_a_foreign_arch_list(toolchain, nvcc):
    assert repaired(cuda_spec(arch_list="8.0;8.6"), "9.0", toolchain) == (
        cuda_spec(),
        ["TORCH_CUDA_ARCH_LIST=8.0;8.6 from the environment"],
    )


def test_only_the_standard_that_counts_is_refused(toolchain):
    def refused(*flags, **arguments):
        return refused_standard(ExtensionSpec("x", extra_cflags=flags, **arguments), toolchain.torch_dir)

    assert refused("-std=c++20", "-std=c++14") == "-std=c++14"
    assert refused("-std=c++14", "-std=c++20") is None
    assert refused("-std=c++14", no_implicit_headers=True) is None
    assert refused(extra_cuda_cflags=("-std=c++14",)) is None


@pytest.mark.parametrize("year", [14, 17, 20])
def test_the_rule_is_that_of_torchs_headers(builder, toolchain, year):
    spec = ExtensionSpec("x", extra_cflags=(f"-std=c++{year}",))
    flags = builder.assets.torch_flags().flags(spec, "main.cpp")
    with builder.assets.sandboxes.build_dir({"main.cpp": "#include <ATen/ATen.h>"}) as build_dir:
        # Without the standard headers it stops just after torch's check.
        command = [toolchain.cxx, *flags, "-nostdinc", "-Wfatal-errors", "-E", "main.cpp", "-o", "/dev/null"]
        ended = build_dir.run(command, 300)
    assert ("#error" not in ended.output) == (year >= oldest_standard(toolchain.torch_dir))


def test_a_strict_failure_names_the_cure_and_the_cure_works(builder, nvcc):
    script = script_of(f"{RUN};", PRODUCT, extra_cuda_cflags=["-arch=sm_20"])
    strict = builder.build(script, "9.0")
    assert (strict.failure.verdict, strict.builds[0].path, strict.repairs) == (
        Verdict.COMPILE_ERROR,
        "fast",
        [],
    )
    assert "(--repair) would drop -arch=sm_20 from extra_cuda_cflags" in strict.failure.message
    with_repair = builder.build(script, "9.0", repair=True)
    assert (with_repair.failure, with_repair.repairs) == (
        None,
        ["Dropped -arch=sm_20 from extra_cuda_cflags."],
    )
    assert with_repair.extensions[0].spec == strict.extensions[0].spec


def test_an_error_that_repair_would_not_cure_does_not_offer_it(builder, nvcc):
    script = script_of(
        f"{RUN};", "int x = undeclared;", extra_cuda_cflags=["-gencode=arch=compute_80,code=sm_80"]
    )
    bundle = builder.build(script, "9.0")
    assert "repair" not in bundle.failure.message
    assert "compute_80" in bundle.repair_hint
