"""Whatever a script passes or a compiler prints, our readers raise nothing and point inside the script."""

import contextlib

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.building.helpers import IMPORTS
from worker.build.artifact import Artifact
from worker.build.diagnostics import read_errors, read_kernels
from worker.build.fast.compatibility import NeedsStockBuild, check_thin_compatible
from worker.build.fast.error_triage import is_the_scripts_own
from worker.build.flags import aimed_at, refused_standard, unusual_flag
from worker.build.locate import locate
from worker.build.repair import repaired
from worker.build.sandboxed.reading import read_script
from worker.build.static_specs import REPORT
from worker.extension import ExtensionSpec

ODD = ("²", "٣", "é", "\0", "\n", "\r", "\x85", " ", "\\", "'", '"', "(", "[", "$", "9" * 5000)
thorough = settings(max_examples=200)


def texts(*parts, most=8):
    return st.lists(st.sampled_from(parts) | st.sampled_from(ODD), max_size=most).map("".join)


FLAGS = st.lists(
    texts(
        *("-std=c++", "--std c++", "-arch=", "-arch", "-gencode=arch=", ",code=", "-code=", "-march=", "-D"),
        *("sm_", "compute_", "native", "90", "1", "a", "f"),
        most=4,
    ),
    max_size=3,
).map(tuple)


@thorough
@given(FLAGS, st.none() | texts("9", ".", "0", "a", "+PTX", ";", "native"))
@example(("-std=c++²²",), None)
def test_flags(toolchain, flags, arch_list):
    spec = ExtensionSpec("x", (), ("",), extra_cflags=flags, extra_cuda_cflags=flags, arch_list=arch_list)
    aimed = aimed_at(spec, "9.0")
    assert aimed_at(aimed, "9.0") == aimed
    assert (refused_standard(aimed, toolchain.torch_dir) or "") in " ".join(flags)
    assert unusual_flag(aimed) or all(flag.strip().isascii() for flag in flags)
    kept, dropped = repaired(spec, "9.0", toolchain)
    assert (kept != spec) == bool(dropped)


VALUES = st.recursive(
    texts("x", most=2).map(ascii)
    | st.sampled_from(["s", "1", "None", "b''", "1e999", "'\\ud800'", "torch.nn", "..."]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["[{}, {}]", "({} + {})", "({} * {})", "{{{}: {}}}", "({},)"]),
        inner,
        inner,
    ),
    max_leaves=4,
)


@thorough
@given(VALUES, VALUES, st.sampled_from(sorted(ExtensionSpec("x").to_json())))
def test_scripts(first, second, keyword):
    body = f"s = {first}\ne = load_inline('a', f'{{s}}', {keyword}={second})\nclass ModelNew: pass"
    static = read_script(IMPORTS + body)
    assert REPORT.validate_json(REPORT.dump_json(static)) == static


SOURCES = texts(
    *(
        "#include ",
        "#define ",
        "<",
        ">",
        "/*",
        "//",
        "namespace ",
        "{",
        "}",
        ")",
        ";",
        "::",
        "enum ",
        "template",
    ),
    *("struct ", "extern ", "relu", "N", "at::Tensor ", "=", ",", 'm.def("f"', "using "),
    most=14,
)
LINES = st.builds(
    "{}{}: error: {}".format,
    st.sampled_from(["main.cpp", "cuda.cu", "x.h", "ptxas", "main.cpp:1:1: required from here\nx.h"]),
    st.sampled_from(["", ":0", ":1:1", ":2", ":٣", "(3)", ":999999999"]),
    texts("'N' was not declared in this scope", "expected ';'", 'macro "N" passed 2 arguments', "-x", most=2),
)


@thorough
@given(SOURCES, st.lists(LINES, max_size=3).map("\n".join))
def test_sources_and_diagnostics(builder, source, log):
    assets, spec = builder.assets, ExtensionSpec("x", (source,), functions=(("f", "f"),))
    units, errors = assets.torch_flags().units(spec), read_errors(log)
    script = f"{IMPORTS}load_inline('x', '''{source}''')"
    for error in errors:
        assert 1 <= (locate(error, spec, units, script).line or 1) <= script.count("\n") + 1
    with contextlib.suppress(NeedsStockBuild):
        thin = check_thin_compatible(units["main.cpp"], (), assets.header_diff("main.cpp"), assets.torch_dirs)
        for error in errors:
            assert not (is_the_scripts_own(error, {"main.cpp": thin}) and error.in_header)
    artifact = Artifact("fast", "", errors, log, read_kernels(log))
    assert Artifact.from_bytes(artifact.to_bytes()) == artifact
