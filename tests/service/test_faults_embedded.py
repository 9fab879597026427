import contextlib

import psutil
import pytest

from tests.service.faults import Deployment, Faults, kill, script
from tests.service.harness import eventually


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, shared_cache):
    with contextlib.ExitStack() as stack:
        yield Deployment(stack, tmp_path_factory.mktemp("embedded"), shared_cache)


def kill_referees(worker):
    for child in worker.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "worker.referee.main" in child.cmdline():
                child.kill()


def test_a_device_whose_referees_are_killed_leaves_the_service_and_comes_back(deployment):
    one, api = deployment.submit_and_catch("run"), deployment.api
    worker = api.worker("cpu")
    eventually(lambda: kill_referees(worker) or api.http.get("/readyz").status_code == 503)
    deployment.is_graded_once_and_rightly(one)
    assert api.http.get("/readyz").json()["run_workers"] == 1


def test_a_job_that_kills_its_worker_every_time(deployment):
    killer = deployment.api.submit(script(50))
    for attempts in range(3):
        deployment.catch(killer, "build", attempts)
        kill(deployment.hosts["build"].worker("build"))
    assert deployment.verdicts(killer) == ["internal_error"]
    deployment.is_graded_once_and_rightly(deployment.api.submit(script()))


class TestEmbedded(Faults):
    pass
