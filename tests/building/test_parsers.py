"""The parsers of the build stage, which all read what a submission wrote."""

import inspect

import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.cpp_extension import load_inline

from kerneljudge.result import Verdict
from tests.building.helpers import IMPORTS
from worker.build.bundle import Bundle
from worker.build.diagnostics import CompileError, read_errors, read_kernels
from worker.build.fast.declarations import Declared, scan
from worker.build.fast.header_diff import Listing
from worker.build.flags import unusual_flag, words
from worker.build.locate import locate
from worker.build.sandboxed.reading import read_script
from worker.extension import _PARAMETERS, ExtensionSpec

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


def pieces(*parts):
    return st.lists(st.sampled_from(parts), max_size=25).map("".join)


def test_the_parameters_are_those_of_the_installed_torch():
    assert tuple(inspect.signature(load_inline).parameters) == _PARAMETERS


@given(st.sampled_from(sorted(ExtensionSpec("x").to_json())), JSON)
def test_a_forged_spec_is_read_whole_or_refused(key, value):
    data = ExtensionSpec("x").to_json() | {key: value}
    try:
        spec = ExtensionSpec.from_json(data)
    except ValueError:
        return
    assert spec.to_json() == data
    assert hash(spec) == hash(ExtensionSpec.from_json(data))


@pytest.mark.parametrize("path", ["../x.h", "/etc/x.h", "include0/../../x.h", "x.h", "a/\n"])
def test_a_header_cannot_leave_its_folder(path):
    with pytest.raises(ValueError, match="unusable name"):
        ExtensionSpec.from_json(ExtensionSpec("x", headers=((path, ""),)).to_json())


def test_arguments_that_only_say_where_or_how_loudly_do_not_count():
    plain = ExtensionSpec.from_call(("a", ["x"]), {"functions": ["f"]})
    spelt_out = {
        "functions": "f",
        "verbose": True,
        "build_directory": "/x",
        "use_pch": True,
        "extra_cflags": None,
    }
    assert ExtensionSpec.from_call(("a", "x"), spelt_out).digest == plain.digest
    assert (
        ExtensionSpec.from_call(("a", "x"), {"functions": "f", "extra_cflags": ["-O3"]}).digest
        != plain.digest
    )


@pytest.mark.parametrize(
    ("args", "kwargs", "error"),
    [
        (("a",), {}, TypeError),
        (("a", "x"), {"name": "b"}, TypeError),
        (("a", "x"), {"extra_cuda_flags": []}, TypeError),
        (("a", "x"), {"functions": ("f",)}, ValueError),
        (("a", None), {}, ValueError),
        (("a", {"x"}), {}, ValueError),
        (("a", [b"x"]), {}, ValueError),
        (("a", "\ud83d\ude00"), {}, ValueError),
        (("a", "x"), {"extra_cflags": ["-O3"] * 9999}, ValueError),
    ],
)
def test_calls_that_are_refused(args, kwargs, error):
    with pytest.raises(error):
        ExtensionSpec.from_call(args, kwargs)


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("x = 1\ndef f(:\n", 2),
        ("x = 1\nreturn x", 2),
        ("x = " + "(" * 5000, 1),
        ("x = 1" + "+1" * 100_000, None),
    ],
    ids=range(4),
)
def test_python_that_does_not_compile(script, line):
    failure = read_script(script).failure
    assert (failure.verdict, failure.diagnostics[0].line) == (Verdict.COMPILE_ERROR, line)


@pytest.mark.parametrize(
    "body",
    [
        'try:\n    e = load_inline("a", "x")\nexcept Exception: pass',
        'import not_installed\ne = load_inline("a", "x")',
        'import os\nos.environ["TORCH_CUDA_ARCH_LIST"] = "8.0"\ne = load_inline("a", "x")',
        's = ["x"]\ns.append("y")\ne = load_inline("a", s)',
        's = "x"\ns += "y"\ne = load_inline("a", s)',
        'e = load_inline("a", undefined)',
        'e = load_inline(**{"name": "a", "cpp_sources": "x"})',
        'e = load_inline("a", "x")\ndef later(): load_inline("b", "y")',
        'other = load_inline\ndef later(): other("b", "y")',
        'from torch.utils.cpp_extension import load_inline as other\ndef later(): other("b", "y")',
        'load_inline = print\ne = load_inline("a", "x")',
        's = "x" * 10**12\ne = load_inline("a", s)',
        's = "xx"\n' + "s = s + s\n" * 60 + 'e = load_inline("a", s)',
        "n = 9\n" + "n = n * n\n" * 60 + 'e = load_inline("a", f"{n}")',
        's = "x"\ndef s(): pass\ne = load_inline("a", s)',
        'class A:\n    raise SystemExit\ne = load_inline("a", "x")',
        'def f(x=exit()): pass\ne = load_inline("a", "x")',
    ],
    ids=range(17),
)
def test_what_is_not_plain_is_left_to_a_run(body):
    static = read_script(f"{IMPORTS}{body}\nclass ModelNew: pass")
    assert (static.specs, static.failure) == (None, None)


@given(
    pieces(
        "e = ",
        "load_inline",
        "(",
        ")",
        '"a"',
        ",",
        "\n",
        "s",
        "[",
        "]",
        "+",
        "{",
        "}",
        ":",
        "f",
        "*",
        "1",
        ".",
    )
)
def test_any_text_is_read_without_an_exception(text):
    static = read_script(f"{IMPORTS}{text}\nclass ModelNew: pass")
    assert not (static.failure and static.specs)


@given(
    st.lists(
        pieces("-O3", "-D", "X", "=", " ", ";", "$", "`", "'", "\n", "|", "-l", "-Xptxas", "\\", "*"),
        max_size=3,
    )
)
def test_no_flag_that_a_shell_would_touch_is_plain(flags):
    if not unusual_flag(ExtensionSpec("x", extra_cuda_cflags=tuple(flags))):
        assert not set("".join(words(flags))) & set(";$`'|\\*")
        assert "\n" not in "".join(flag.strip() for flag in flags)


@given(
    pieces(
        *("main.cpp", "cuda.cu", ":", "(", ")", "0", "7", "9" * 12, ": ", "error: ", "\n", "ptxas ", "from "),
        *("x.h", "Compiling entry function '", "Used ", " registers", "m.def(", "-std=c++14"),
    )
)
def test_any_log_gives_lines_inside_the_script(log):
    script = "a\nload_inline(\nb"
    for error in read_errors(log):
        assert locate(error, ExtensionSpec("x", ("a",)), {"main.cpp": "a\n" * 7}, script).line in (
            None,
            1,
            2,
            3,
        )
    assert all(kernel.registers >= 0 for kernel in read_kernels(log))


def test_a_flag_is_found_on_its_line():
    error = CompileError("c++: unrecognized command-line option '-fnothing'")
    assert locate(error, ExtensionSpec("x"), {}, "load_inline(\n['-fnothing'])").line == 2


def test_declarations():
    text = """
        template <class T, int N> struct Box final { int member; };
        extern "C" { int in_c(int parameter); }
        enum Colour { RED, GREEN };  enum class Scoped { HIDDEN };
        namespace outer::inner { const char* text = "{"; char brace = '}'; }
        void Box::method() { int local; }
        float table[3], last;
    """
    found = {item for item in scan(text) if isinstance(item, Declared)}
    globals_ = {"Box", "in_c", "RED", "GREEN", "Scoped", "outer", "table", "last"}
    assert found == {("", name) for name in globals_} | {("outer::inner", "text"), ("outer::inner", "brace")}


@given(st.binary(max_size=40))
def test_bytes_that_are_not_a_bundle(data):
    with pytest.raises(ValueError, match="not a bundle"):
        Bundle.from_bytes(data)


def test_torchs_headers_are_known_behind_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    text = f'#include <own.h>\n# 1 "{tmp_path.resolve()}/real/own.h" 1\n#define OWN 1\n'
    assert Listing.of(text, [tmp_path / "link"]).macros["OWN"].header == ""
    assert Listing.of(text, []).macros["OWN"].header == "own.h"
