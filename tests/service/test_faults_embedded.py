import contextlib

import pytest

from tests.service.faults import Deployment, Faults


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, shared_cache):
    with contextlib.ExitStack() as stack:
        yield Deployment(stack, tmp_path_factory.mktemp("embedded"), shared_cache)


class TestEmbedded(Faults):
    pass
