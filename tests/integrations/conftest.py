import pytest

from tests.service.harness import Server


@pytest.fixture(scope="package")
def server(tmp_path_factory, shared_cache):
    with Server(
        tmp_path_factory.mktemp("home"), shared_cache, env={"KERNELJUDGE_REQUIRE_KEYS": "1"}
    ) as running:
        running.key = running.create_key("ada")
        yield running


@pytest.fixture
def environment(server, monkeypatch):
    for name, value in {"URL": server.url, "KEY": server.key, "DEVICE": "cpu"}.items():
        monkeypatch.setenv(f"KERNELJUDGE_{name}", value)
