import pytest

from tests.service.harness import Server


@pytest.fixture(scope="package")
def server(tmp_path_factory, shared_cache):
    with Server(tmp_path_factory.mktemp("server"), shared_cache) as running:
        yield running


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The test runs in an empty folder, so that sources have short names."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
