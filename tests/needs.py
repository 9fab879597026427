import os

import pytest


def lacking(reason):
    """Skips the test, except in CI, which installs all that the tests need."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
