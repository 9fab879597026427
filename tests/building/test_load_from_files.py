"""torch.utils.cpp_extension.load, which takes files."""

import io
import zipfile

import pytest

from kerneljudge.result import Verdict
from tests.building.helpers import PRODUCT, line_of, script_of
from tests.judge import assert_verdict, script
from worker.build.bundle import Bundle
from worker.extension import ExtensionSpec

BINDING = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", run); }'
SEVERAL = {
    "answer.h": "int answer();",
    "one.cpp": '#include "answer.h"\nstatic int own = 40;\nint answer() { return own; }',
    "two.cc": '#include "answer.h"\nstatic int own = 2;\nextern "C" int total() { return answer() + own; }',
}


def loading(files, arguments=""):
    writes = "".join(f'open("{name}", "w").write("""{text}\n""")\n' for name, text in files.items())
    sources = [name for name in files if not name.endswith(".h")]
    return f"from torch.utils.cpp_extension import load\n{writes}ext = load('ext', {sources}, {arguments})\n"


def test_a_file_that_begins_with_torch_takes_the_fast_path(cpu_judge):
    top = loading({"a.cpp": f"// Mine.\n#include <torch/extension.h>\n{PRODUCT}\n{BINDING}"}, "verbose=True")
    result = cpu_judge(script("return ext.run(A, B)", top))
    assert_verdict(result, "correct")
    assert [build.path for build in result.builds] == ["fast"]


def test_files_compile_apart_and_find_the_headers_beside_them(cpu_judge):
    top = loading(SEVERAL, "is_python_module=False") + "assert ctypes.CDLL(ext).total() == 42"
    result = cpu_judge(script(top=top))
    assert_verdict(result, "correct")
    assert [build.path for build in result.builds] == ["stock"]


@pytest.mark.parametrize("name", ["three.cpp", "three.cu"])
def test_an_error_is_placed_in_the_script(builder, nvcc, name):
    code = script(top=loading(SEVERAL | {name: "int fine;\nint broken = undeclared;\nint also_fine;"}))
    bundle = builder.build(code, "9.0")
    assert bundle.failure.verdict == Verdict.COMPILE_ERROR
    assert bundle.failure.diagnostics[0].line == line_of(code, "undeclared")
    assert bundle.needs_gpu == name.endswith(".cu")
    assert Bundle.from_bytes(bundle.to_bytes()) == bundle


def test_files_are_not_taken_for_inline_sources():
    inline, files = (ExtensionSpec("x", ("a", "b"), separate_files=each) for each in (False, True))
    assert inline.digest != files.digest
    assert [ExtensionSpec.from_json(spec.to_json()) for spec in (inline, files)] == [inline, files]


def test_a_stored_bundle_finds_its_library_under_an_older_digest(builder):
    bundle, stored = builder.build(script_of(), "9.0"), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(bundle.to_bytes())) as new, zipfile.ZipFile(stored, "w") as old:
        for name in new.namelist():
            old.writestr(name.replace(bundle.extensions[0].library_file, "older.so"), new.read(name))
    assert Bundle.from_bytes(stored.getvalue()) == bundle
