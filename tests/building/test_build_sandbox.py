"""What a submission's #include lines and flags can do. The files at stake are all made by the test."""

import pytest

from kerneljudge.result import Verdict
from tests.building.helpers import IMPORTS, MODEL, PRODUCT, bare, call_of, script_of, unseen
from worker.build.bundle import Bundle
from worker.build.fast.compatibility import NeedsStockBuild
from worker.build.fast.compile import build_fast
from worker.extension import ExtensionSpec

SECRET = "only_the_judge_knows"


def everything_in(bundle):
    return repr(bundle).encode() + b"".join(bundle.libraries.values())


@pytest.fixture(scope="module")
def settings(builder):
    return builder.assets.settings


@pytest.fixture(scope="module")
def secret(settings):
    path = settings.home / "secret.h"
    path.write_text(f'const char* kept = "{SECRET}";\n')
    path.chmod(0o666)
    return path


def test_include_cannot_read_the_home(builder, secret):
    bundle = builder.build(bare(f'#include "{secret}"\n'), "9.0")
    assert bundle.failure.verdict == Verdict.COMPILE_ERROR
    assert "Permission denied" in bundle.failure.message
    assert SECRET.encode() not in everything_in(bundle)


def test_the_assembler_cannot_read_it_on_the_fast_path(builder, secret):
    def embedding(path):
        return build_fast(
            builder.assets, ExtensionSpec("ext", (f'asm(".data; .incbin \\"{path}\\"; .text");',))
        )

    assert b"__assert_fail" in embedding("/usr/include/assert.h").library
    with pytest.raises(NeedsStockBuild, match="file not found") as refusal:
        embedding(secret)
    assert SECRET not in str(refusal.value)


def test_flags_run_commands_that_reach_nothing(builder, settings, secret, monkeypatch):
    monkeypatch.setenv("KERNELJUDGE_TEST_SECRET", SECRET)
    victim = script_of(unseen())
    before = builder.build(victim, "9.0")
    planted = [settings.home / "planted", settings.cache / "planted", settings.scratch / "planted"]
    with builder.assets.cache.lock("target"):
        builder.assets.cache.store("target", SECRET.encode())
    target = builder.assets.cache.path("target")
    commands = [
        f"cat {secret} {target}",
        f"ls {target.parent}",
        "env",
        *(f"echo poison > {path}" for path in (secret, target, *planted)),
        f"rm {target}",
        "echo the commands ran",
    ]
    bundle = builder.build(bare(extra_ldflags=[f"-o ext.so; {'; '.join(commands)}; true"]), "9.0")
    assert "the commands ran" in bundle.log
    assert SECRET.encode() not in everything_in(bundle)
    assert not any(path.exists() for path in planted)
    assert SECRET in secret.read_text()
    assert target.read_text() == SECRET
    assert builder.build(victim, "9.0").libraries == before.libraries


def test_what_flags_produce_serves_only_those_flags(builder):
    source = unseen("")
    forging = "-o ext.so; echo forged > ext.so; true"
    forged, honest = (
        builder.build(script_of(source, functions=None, no_implicit_headers=True, extra_ldflags=flags), "9.0")
        for flags in ([forging], [])
    )
    assert list(forged.libraries.values()) == [b"forged\n"]
    assert not honest.builds[0].cached
    assert next(iter(honest.libraries.values())).startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "command",
    [
        "ln -s {secret} ext.so; ln -sf {secret} ../undefined; rm ../log; ln -s {secret} ../log",
        "mkfifo ext.so",
    ],
    ids=["links", "pipe"],
)
def test_the_judge_does_not_fetch_files_for_a_build(builder, secret, command):
    bundle = builder.build(bare(extra_ldflags=[f"-o other.so; {command.format(secret=secret)}; true"]), "9.0")
    assert bundle.failure.verdict == Verdict.COMPILE_ERROR
    assert "no usable library" in bundle.failure.message
    assert SECRET.encode() not in everything_in(bundle)


def test_tracing_cannot_change_what_is_compiled(builder, secret):
    """The script plants a header where the compiler would look, were it the same folder."""
    source = unseen(f"#ifdef PLANTED\n#error poisoned\n#endif\n{PRODUCT}")
    script = f"""{IMPORTS}import os, pathlib
for folder in ("torch", "build/torch"):
    os.makedirs(folder)
    pathlib.Path(folder, "extension.h").write_text("#define PLANTED")
os.environ["CXX"] = "false"
try:
    name = open({str(secret)!r}).read().split('"')[1]
except PermissionError:
    name = "ext"
ext = {call_of(source).replace("'ext'", "name")}{MODEL}"""
    bundle = builder.build(script, "9.0")
    assert (bundle.failure, bundle.builds[0].name) == (None, "ext")


@pytest.mark.parametrize(
    "arguments",
    [
        {"extra_cflags": ["-O3\nnot ninja syntax"]},
        {"extra_cflags": ["; kill -9 0;"]},
        {"sycl_sources": "x"},
    ],
    ids=["ninja file", "signal", "sycl"],
)
def test_breaking_the_build_is_never_our_fault(builder, arguments):
    assert builder.build(bare(**arguments), "9.0").failure.verdict == Verdict.COMPILE_ERROR


def test_nor_is_a_forged_request(builder):
    forged = ExtensionSpec("ext", no_implicit_headers=True, arch_list="\0")
    bundle = builder.build("", "9.0", resume=Bundle("", "9.0", wanted=forged))
    assert (bundle.failure, bundle.failure_of(forged.digest).verdict) == (None, Verdict.COMPILE_ERROR)
