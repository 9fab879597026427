"""The optional kernel libraries. A small package in CUTLASS's layout stands for the real one."""

from dataclasses import replace

from tests.building.helpers import script_of, unseen
from worker.build.libraries import find_libraries

FILES = {
    "nvidia_cutlass-4.2.dist-info/METADATA": "Name: nvidia-cutlass\nVersion: 4.2\n",
    "cutlass_library/source/include/cute/ours.hpp": "constexpr int ours = 1;",
}


def test_headers_are_found_once_their_package_is_installed(
    builder, make_builder, toolchain, nvcc, tmp_path, monkeypatch
):
    script = script_of(unseen("#include <cute/ours.hpp>\nstatic_assert(ours);"), functions=[])
    assert "No such file" in builder.build(script, "9.0").failure.message

    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    with_it = replace(toolchain, libraries=find_libraries())
    monkeypatch.setattr("worker.build.builder.find_toolchain", lambda settings: with_it)
    bundle = make_builder().build(script, "9.0")
    assert (bundle.failure, bundle.toolchain["CUTLASS"]) == (None, "4.2")
