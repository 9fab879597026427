import contextlib
import signal
import sys
import time

import psutil
import pytest

from tests.service.faults import Deployment, Faults, kill, script
from tests.service.harness import REPOSITORY, Command, environment, eventually
from tests.service.servers import Redis


@pytest.fixture(scope="module")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def shared_deployment(tmp_path_factory, shared_cache, postgres, redis):
    urls = {"KERNELJUDGE_DATABASE_URL": postgres.new_database(), "KERNELJUDGE_BROKER_URL": redis.url}
    with contextlib.ExitStack() as stack:
        yield Deployment(stack, tmp_path_factory.mktemp("team"), shared_cache, urls)


@pytest.fixture
def deployment(shared_deployment):
    for host in shared_deployment.hosts.values():
        if host.process.poll() is not None:
            host.start()
    return shared_deployment


HALTED_AFTER_ITS_FIRST_LOOK = """
import os, signal, app.cli.main, app.cli.serve
app.cli.serve.list_keys = lambda session: os.kill(os.getpid(), signal.SIGSTOP) or []
app.cli.main.main()
"""


def test_postgresql_gone_in_mid_start(postgres, tmp_path):
    argv = [sys.executable, "-c", HALTED_AFTER_ITS_FIRST_LOOK, "serve", "--port", "0", "--no-workers"]
    env = environment(tmp_path, tmp_path, {"KERNELJUDGE_DATABASE_URL": postgres.emptied_database()})
    with Command(argv, env, REPOSITORY) as serve:
        process = psutil.Process(serve.process.pid)
        eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        postgres.stop()
        try:
            process.resume()
            assert serve.process.wait(120) == 1
        finally:
            postgres.start()
        assert serve.output.startswith("The database cannot be used") and "Traceback" not in serve.output


def test_redis_down_and_restarted(deployment, redis):
    before = deployment.submit_and_catch("build")
    redis.stop()
    try:
        meanwhile = deployment.api.submit(script())
        assert deployment.api.http.get("/readyz").json()["broker"] is False
        deployment.is_graded_once_and_rightly(before, meanwhile)
    finally:
        redis.start()
    assert deployment.api.http.get("/readyz").json()["broker"] is True


def test_redis_emptied(deployment, redis):
    ids = [deployment.submit_and_catch("build")]
    worker = deployment.hosts["build"].worker("build")

    def message_waits():
        # A read that the worker began before it was stopped still takes one message.
        ids.append(deployment.api.submit(script()))
        time.sleep(0.1)
        return client.llen("build")

    with redis.client() as client:
        worker.suspend()
        try:
            eventually(message_waits)
            client.flushall()
        finally:
            worker.resume()
    deployment.is_graded_once_and_rightly(*ids)


def test_postgresql_restarted(deployment, postgres):
    http = deployment.api.http
    one = deployment.submit_and_catch("run")
    postgres.stop()
    try:
        refused = http.post("/v1/submissions", json={"problem": 2, "code": script()})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert (http.get("/readyz").status_code, http.get("/healthz").status_code) == (503, 200)
        deployment.hosts["cpu"].wait_for_output("renew failed")
    finally:
        postgres.start()
    deployment.is_graded_once_and_rightly(one, deployment.api.submit(script()))


def test_a_whole_machine_lost(deployment):
    """Nobody is left to report it, so only the lapse of the lease brings the job back."""
    host = deployment.hosts["build"]
    one = deployment.submit_and_catch("build")
    worker = host.worker("build")
    worker.suspend()
    kill(psutil.Process(host.process.pid), worker)
    host.process.wait()
    eventually(lambda: deployment.api.get(one)["waiting_for"] == "No build worker is alive.", 60)
    host.start()
    deployment.is_graded_once_and_rightly(one)


def test_a_worker_out_of_time_hands_its_job_back_uncounted(deployment):
    host = deployment.hosts["build"]
    host.stop()
    host.env["KERNELJUDGE_STOP_SECONDS"] = "0"
    host.start()
    one = deployment.submit_and_catch("build")
    assert host.stop(signal.SIGTERM) == 0
    job = deployment.job_of(one)
    assert (job.stage, job.lease, job.attempts) == ("build", None, 0)
    host.start()
    deployment.is_graded_once_and_rightly(one)


class TestTeam(Faults):
    pass
