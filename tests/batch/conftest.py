import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The test runs in an empty folder, so that sources have short names."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
