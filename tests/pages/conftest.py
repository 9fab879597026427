from contextlib import closing
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from app.api.factory import create_app
from common.settings import Settings
from tests.databases import migrated
from tests.service.harness import Server
from tests.service.servers import Postgres


@pytest.fixture(scope="package")
def postgres():
    with Postgres("-c", "fsync=off") as server:
        yield server


@pytest.fixture
def settings(settings, request):
    """On SQLite, unless the test is marked with `on_both_databases`."""
    if getattr(request, "param", None) == "postgresql":
        settings.database_url = request.getfixturevalue("postgres").emptied_database()
    return settings


@pytest.fixture(scope="package")
def shared_client(tmp_path_factory):
    """An app takes longer to set up than most tests take to run."""
    app = create_app(Settings(home=tmp_path_factory.mktemp("home")))
    with TestClient(app, "http://localhost", headers={"Accept": "text/html"}) as client:
        yield client


@pytest.fixture
def database(settings):
    with closing(migrated(settings)) as database:
        yield database


@pytest.fixture
def client(shared_client, settings, database):
    """Signed out, and with the test's own database."""
    state = shared_client.app.state
    own = {"settings": settings, "database": database, "keys_required": settings.require_keys}
    state.service = replace(state.service, **own)
    shared_client.cookies.clear()
    return shared_client


@pytest.fixture(scope="package")
def cpu_server(tmp_path_factory, shared_cache):
    with Server(tmp_path_factory.mktemp("home"), shared_cache) as server:
        yield server


@pytest.fixture
def open_page(browser, server):
    """Pages that fail their test on a script error, a breach of the CSP or a request to another host."""
    contexts, faults = [], []

    def open_page(**options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Content Security Policy" in note.text and faults.append(note.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        return page

    pytest.importorskip("playwright.sync_api").expect.set_options(timeout=120_000)
    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
