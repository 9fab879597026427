import pytest

on_both_databases = pytest.mark.parametrize("settings", ["sqlite", "postgresql"], indirect=True)
