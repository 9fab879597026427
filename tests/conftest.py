import contextlib
import functools
import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from common.settings import Settings
from tests.needs import lacking
from worker.execute.secret import SECRET_FILE
from worker.hardware.devices import find_devices

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis_settings.load_profile("seeded")

# Tests run beside each other.
os.environ["KERNELJUDGE_IGNORE_CPU_LOAD"] = "1"

RESPONSES = Path(__file__).resolve().parents[2] / "shared" / "responses"
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def pytest_collection_modifyitems(items):
    if find_devices()[0].kind != "cuda":
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs an NVIDIA GPU"))


def pytest_collection_finish():
    # Otherwise a fifth of this process's time goes to searching torch and the tests for garbage.
    gc.freeze()
    gc.set_threshold(50_000)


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


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        lacking("needs chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("needs playwright")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        yield browser
        browser.close()


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def judges(tmp_path_factory, shared_cache):
    """Gives the run's one Judge for a kind of device, started when first asked for."""
    from tests.judge import Judge

    settings = Settings(
        home=tmp_path_factory.mktemp("home"),
        cache_dir=shared_cache,
        sandbox_memory_mb=4000,
        sandbox_disk_mb=800,
    )
    (settings.home / SECRET_FILE).write_text("the same weights in every run of the tests")
    with contextlib.ExitStack() as started:
        yield functools.cache(lambda kind: started.enter_context(contextlib.closing(Judge(settings, kind))))


@pytest.fixture
def judge(judges, device):
    return judges(device)


@pytest.fixture
def cpu_judge(judges):
    return judges("cpu")


@pytest.fixture
def gpu_judge(judges):
    return judges("cuda")
