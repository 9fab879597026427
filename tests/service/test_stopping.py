"""Cancelling frees the worker, whatever the job was doing."""

from concurrent.futures import CancelledError

import pytest

from kerneljudge import GradeRequest
from tests.batch.helpers import reference, script
from tests.service.harness import Server, eventually
from worker.grader import Grader

# Each would outlast the test's own time limit.
PATIENT = {
    "KERNELJUDGE_LOAD_SECONDS": "3600",
    "KERNELJUDGE_BUILD_SECONDS": "3600",
    "KERNELJUDGE_BUILD_JOBS": "1",
}
HANGS = "open('hanging', 'w').close(); __import__('time').sleep(3600)"
ASKS_FOR_A_BUILD = "from torch.utils.cpp_extension import load_inline\n{}\nload_inline('a', input())\n"
JOBS = {
    "building": {"code": ASKS_FOR_A_BUILD.format(HANGS) + script()},
    "running": {"code": f"{HANGS}\n{script()}"},
    "calibrating": {"code": script("A.relu()").replace("A, B", "A"), "reference": f"{HANGS}\n{reference()}"},
}


def hanging(home):
    try:
        return list(home.glob("scratch/**/hanging"))
    except FileNotFoundError:
        return []


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_cache):
    with Server(tmp_path_factory.mktemp("home"), shared_cache, env=PATIENT) as running:
        yield running


@pytest.mark.parametrize("doing", JOBS)
def test_the_next_job_does_not_wait_for_one_that_was_cancelled(server, doing):
    one = server.submit(**JOBS[doing])
    eventually(lambda: hanging(server.settings.home))
    assert server.get(one)["status"] == ("building" if doing == "building" else "running")
    following = server.submit(script(note=doing))
    assert server.http.delete(f"/v1/submissions/{one}").json()["status"] == "cancelled"
    assert server.wait(following)["result"]["verdict"] == "correct"
    assert server.http.get(f"/v1/submissions/{one}/results").json() == []
    assert not hanging(server.settings.home) and "Traceback" not in server.output


def test_a_local_grading_stops_with_its_future(settings):
    small = {"problem": 2, "size": "small"}
    with Grader(settings.model_copy(update={"load_seconds": 3600}), "cpu") as grader:
        stuck = grader.submit(GradeRequest(**JOBS["running"], **small))
        eventually(lambda: hanging(settings.home))
        following = grader.submit(GradeRequest(code=script(), **small))
        stuck.cancel()
        assert following.result(300).verdict == "correct"
        with pytest.raises(CancelledError):
            stuck.result()
