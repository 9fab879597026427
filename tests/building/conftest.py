import contextlib

import pytest

from common.settings import Settings
from worker.build.builder import Builder
from worker.build.toolchain import find_toolchain
from worker.sandbox import warm_launcher


@pytest.fixture(scope="package")
def make_builder(tmp_path_factory, shared_cache):
    with contextlib.ExitStack() as stack:
        # Importing torch takes seconds, so all builders share one launcher.
        launcher = warm_launcher(Settings(home=tmp_path_factory.mktemp("home")))
        stack.callback(launcher.close)

        def make(**overrides):
            settings = Settings(
                **{"home": tmp_path_factory.mktemp("home"), "cache_dir": shared_cache} | overrides
            )
            return stack.enter_context(contextlib.closing(Builder(settings, launcher)))

        yield make


@pytest.fixture(scope="package")
def builder(make_builder):
    return make_builder()


@pytest.fixture(scope="package")
def stock_builder(make_builder):
    return make_builder(fast_build=False)


@pytest.fixture(scope="session")
def toolchain():
    return find_toolchain(Settings())


@pytest.fixture(scope="session")
def nvcc(toolchain):
    if missing := toolchain.missing(cuda=True):
        pytest.skip(missing)
    return toolchain.cuda
