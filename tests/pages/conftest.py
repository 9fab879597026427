import shutil
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from app.api.factory import create_app
from kerneljudge.store.database import Database
from tests.service.servers import Postgres

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def settings(settings, request):
    """On SQLite, unless the test is marked with `on_both_databases`."""
    if getattr(request, "param", None) == "postgresql":
        settings.database_url = request.getfixturevalue("postgres").new_database()
    return settings


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        database.migrate()
        yield database


@pytest.fixture
def client(settings):
    with TestClient(create_app(settings), "http://localhost", headers={"Accept": "text/html"}) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()
