import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from kerneljudge.settings import Settings
from worker.devices import find_devices

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis_settings.load_profile("seeded")

RESPONSES = Path(__file__).resolve().parents[2] / "shared" / "responses"


def pytest_collection_modifyitems(items):
    if find_devices()[0].kind != "cuda":
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU"))


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """One build cache for the whole run, so that one-time set-up is paid once."""
    if kept := os.environ.get("KERNELJUDGE_TEST_CACHE"):
        return Path(kept)
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"


@pytest.fixture
def settings(tmp_path, shared_cache):
    return Settings(home=tmp_path / "home", cache_dir=shared_cache)


@pytest.fixture(scope="session")
def responses():
    if not RESPONSES.is_dir():
        pytest.skip("../shared/responses is absent")
    return RESPONSES
