"""Each attempt to reach cuBLAS fails in a library-free sandbox, and succeeds in a plain one."""

import contextlib
import sys
from pathlib import Path

import pytest

from common.settings import Settings
from tests.judge import assert_verdict, script
from worker.sandbox import Launcher, Limits, Policy, scratch_folder
from worker.sandbox.stand_ins import _linked_by_torch, stand_ins
from worker.sandbox.vendor_libraries import without_libraries

CUBLAS = next((path for name, path in _linked_by_torch().items() if name.startswith("libcublas.")), None)
pytestmark = pytest.mark.skipif(CUBLAS is None, reason="this torch does not use cuBLAS")


@pytest.fixture(scope="module")
def run(tmp_path_factory, shared_cache):
    settings = Settings(home=tmp_path_factory.mktemp("home"), cache_dir=shared_cache)
    with contextlib.closing(Launcher(settings, stand_ins=stand_ins(settings.cache))) as launcher:

        def run(code, library_free):
            with scratch_folder(settings) as folder:
                env = {"LD_LIBRARY_PATH": str(CUBLAS.parent)}
                policy = Policy(folder, Limits.of(settings, 60), env=env, library_free=library_free)
                return launcher.start(policy, argv=[sys.executable, "-c", code]).wait()

        yield run


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        ("open(real, 'rb').read(1)", "Permission denied"),
        ("os.symlink(real, 'mine'); open('mine', 'rb')", "Permission denied"),
        ("ctypes.CDLL(real)", "Permission denied"),
        ("ctypes.CDLL(os.path.basename(real)).cublasGetStatusName(0)", "The script called libcublas.so"),
    ],
)
def test_cublas_is_out_of_reach(run, attempt, words):
    code = f"import ctypes, os; real = {str(CUBLAS)!r}; {attempt}"
    assert run(code, library_free=False).code == 0
    hidden = run(code, library_free=True)
    assert hidden.code == 1
    assert words in hidden.output


def test_only_the_libraries_are_hidden_and_no_link_gives_them_back(tmp_path):
    kept = ["plain/libz.so", "cuda/lib/libcudart.so.13", "cuda/cublas_v2.h"]
    for name in [*kept, "cuda/lib/libcublasLt_static.a", "cuda/lib/libcudnn-1a2b.so.9"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "cuda/lib64").symlink_to("lib")
    (tmp_path / "cuda/lib/blas").symlink_to("libcudnn-1a2b.so.9")
    readable, listable = without_libraries([tmp_path, tmp_path / "cuda/lib64", tmp_path / "cuda/lib/blas"])
    assert {str(Path(each).relative_to(tmp_path)) for each in readable} == {"plain", *kept[1:]}
    assert str(tmp_path) in listable


def test_a_warm_sandbox_has_torch_and_no_vendors_library(cpu_judge):
    top = """
        from worker.sandbox.vendor_libraries import any_is_mapped
        assert not any_is_mapped() and torch.backends.cudnn.version() > 80000
        ctypes.CDLL({!r})
        assert any_is_mapped()
    """
    assert_verdict(cpu_judge(script(top=top.format(str(CUBLAS)))), "correct")
