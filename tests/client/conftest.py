import pytest

from tests.service.harness import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_cache):
    with Server(tmp_path_factory.mktemp("home"), shared_cache) as running:
        yield running
