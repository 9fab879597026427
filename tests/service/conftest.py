import contextlib

import pytest
from fastapi.testclient import TestClient

from app.api.factory import create_app
from common.settings import Settings
from tests.databases import migrated
from tests.service.servers import Postgres
from tests.service.store_driver import StoreDriver

pytest.register_assert_rewrite("tests.service.faults")


@pytest.fixture(scope="module")
def postgres():
    with Postgres("-c", "fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_settings(request, tmp_path):
    url = request.getfixturevalue("postgres").emptied_database() if request.param == "postgresql" else None
    return Settings(home=tmp_path / "home", database_url=url)


@pytest.fixture
def database(store_settings):
    with contextlib.closing(migrated(store_settings)) as database:
        yield database


@pytest.fixture
def store(database):
    return StoreDriver(database)


@pytest.fixture
def http(store_settings, database):
    with TestClient(create_app(store_settings), base_url="http://localhost") as client:
        yield client
