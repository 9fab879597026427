"""What a worker does when its handler misbehaves, and that Celery really wakes it."""

import contextlib
import queue
import sys

import pytest

from store.pruning import prune
from store.queue import jobs
from store.queue.broker import BUILD_QUEUE, MAX_MESSAGES, Waker, celery_app
from store.tables import utc_now
from store.views import workers_view
from tests.service.harness import REPOSITORY, Command, Server, eventually
from tests.service.servers import Redis
from tests.service.store_driver import H100, result_for
from worker.execute.errors import DeviceUnhealthy
from worker.service.assignment import Assignment
from worker.service.slots import Slots
from worker.service.supervisor import Supervisor


class ScriptedHandler:
    """Each job waits to be told its verdict, or what to raise."""

    def __init__(self):
        self.started, self.endings = [], queue.Queue()
        self.sound = True

    def check(self):
        if not self.sound:
            raise DeviceUnhealthy("It is still off the bus.")

    def handle(self, lease):
        self.started.append(lease.request.code)
        ending = self.endings.get(timeout=60)
        if isinstance(ending, Exception):
            raise ending
        return result_for(lease, ending)


@pytest.fixture
def handler():
    return ScriptedHandler()


@pytest.fixture
def slots(store_settings, store, handler, monkeypatch):
    monkeypatch.setattr(jobs, "RETRY_SECONDS", 0)
    store.run_worker()
    with contextlib.closing(Waker(celery_app(store_settings))) as waker:
        yield Slots(store_settings, store.database, waker, store.builder(slots=2), handler)


def finish(slots, handler, *endings):
    for ending in endings:
        handler.endings.put(ending)
    eventually(lambda: handler.endings.empty() and slots.idle)


def test_a_bug_in_the_handler_is_retried_and_then_reported_as_ours(slots, handler, store):
    one = store.submit()
    slots.fill()
    finish(slots, handler, *[KeyError("secret path")] * 3)
    result = store.view(one).result
    assert (result.verdict, len(handler.started)) == ("internal_error", 3)
    assert "KeyError" in result.message and "secret" not in result.message


@pytest.fixture
def gpu_slots(store_settings, store, handler, monkeypatch):
    """A GPU's worker, with a CPU standing by and a built job waiting."""
    monkeypatch.setattr(jobs, "RETRY_SECONDS", 0)
    monkeypatch.setattr("worker.service.slots.CHECK_SECONDS", 0)
    gpu = store.run_worker()
    store.run_worker("a CPU", "cpu", standby=True)
    one = store.submit()
    store.settle(store.lease(store.builder()), b"built")
    with contextlib.closing(Waker(celery_app(store_settings))) as waker:
        yield Slots(store_settings, store.database, waker, gpu, handler), one


def test_a_broken_gpu_takes_no_job_and_is_not_ready_until_it_is_sound(gpu_slots, handler, store, http):
    slots, one = gpu_slots
    handler.sound = False
    slots.fill()
    finish(slots, handler, DeviceUnhealthy("The GPU fell off the bus."))
    slots.return_to_service()
    slots.fill()
    assert store.view(one).waiting_for.startswith(f"{H100}'s worker is out of service. Its device")
    refused = http.get("/readyz")
    assert refused.status_code == 503 and refused.json()["detail"] == store.view(one).waiting_for

    other = store.run_worker()
    assert http.get("/readyz").json()["out_of_service"] == 1
    assert store.lease(other, seconds=0).attempts == 0
    store.do(jobs.reap, 3)

    handler.sound = True
    slots.return_to_service()
    finish(slots, handler, "correct")
    assert store.view(one).result.verdict == "correct"
    ready = http.get("/readyz").json()
    assert (ready["run_workers"], ready["out_of_service"]) == (3, 0)


def test_a_worker_goes_on_after_its_last_submission_was_pruned(gpu_slots, handler, store):
    slots, _ = gpu_slots
    slots.fill()
    finish(slots, handler, "wrong_answer")
    assert prune(store.database, utc_now()).submissions == 1
    following = store.submit()
    store.settle(store.lease(store.builder()), b"built")
    slots.fill()
    finish(slots, handler, "correct")
    assert store.view(following).status == "done"


def broken(*_, **__):
    raise KeyError("secret path")


@pytest.mark.parametrize(
    ("target", "fault", "said"),
    [
        ("worker.service.slots.full_folder", lambda _: "/secret path", "Its disk is full."),
        ("store.queue.jobs.request_of", broken, "It meets KeyError as it takes a job; see its log."),
    ],
    ids=["full disk", "a bug"],
)
def test_what_keeps_a_worker_from_working_shows_until_it_ends(
    slots, handler, store, http, monkeypatch, target, fault, said
):
    one, why = store.submit(), f"A build worker is out of service. {said}"
    with monkeypatch.context() as patch:
        patch.setattr(target, fault)
        slots.fill()
    assert (store.view(one).waiting_for, http.get("/readyz").json()) == (why, {"detail": why})
    assert [worker["trouble"] for worker in http.get("/v1/workers").json()["out_of_service"]] == [said]
    metrics = http.get("/metrics").text
    assert 'out_of_service{hardware="",stage="build"} 1.0' in metrics and "stuck_jobs 1.0" in metrics
    slots.fill()
    finish(slots, handler, "invalid")
    assert (store.view(one).status, http.get("/readyz").status_code) == ("done", 200)


def test_a_full_disk_shows_while_every_slot_is_busy(slots, handler, store, http, monkeypatch):
    store.submit("one"), store.submit("two")
    slots.fill()
    eventually(lambda: len(handler.started) == 2)
    with monkeypatch.context() as patch:
        patch.setattr("worker.service.slots.full_folder", lambda _: "/secret path")
        slots.fill()
        assert http.get("/readyz").json() == {"detail": "A build worker is out of service. Its disk is full."}
    finish(slots, handler, "invalid", "invalid")
    assert http.get("/readyz").status_code == 200


@pytest.mark.parametrize("store_settings", ["sqlite"], indirect=True)
def test_a_worker_that_cannot_start_again_shows_too(store_settings, http, monkeypatch, tmp_path):
    (python := tmp_path / "python").write_text("#!/bin/sh\nexit 1\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    supervisor = Supervisor(store_settings, [Assignment()])
    supervisor._watcher.start()
    try:
        eventually(lambda: "It keeps ending as it starts" in http.get("/readyz").text)
        monkeypatch.setattr("worker.service.supervisor.HEALTHY_SECONDS", 0.5)
        python.write_text("#!/bin/sh\nexec cat\n")
        eventually(lambda: http.get("/readyz").status_code == 200)
    finally:
        supervisor.stop(finish_jobs=False)


def test_a_job_that_breaks_the_gpu_every_time_comes_to_an_end(gpu_slots, handler, store):
    slots, one = gpu_slots
    slots.fill()
    for _ in range(4):
        finish(slots, handler, DeviceUnhealthy("The GPU hangs."))
        slots.return_to_service()
    assert (store.view(one).result.verdict, slots.idle) == ("internal_error", True)
    assert store.do(workers_view).out_of_service == []


def test_jobs_that_were_lost_together_are_retried_apart(slots, handler, store):
    store.submit_batch(["killer", "bystander", "fresh"])
    dead = store.builder()
    store.lease(dead, seconds=0), store.lease(dead, seconds=0)
    store.do(jobs.reap, 3)
    slots.fill()
    eventually(lambda: len(handler.started) == 2)
    assert sorted(handler.started) == ["fresh", "killer"]
    finish(slots, handler, *["invalid"] * 3)


def test_a_crash_while_the_worker_is_stopped_is_not_blamed_on_the_submission(slots, handler, store):
    one = store.submit()
    slots.fill()
    slots.stop_leasing()
    finish(slots, handler, "runtime_error")
    assert store.view(one).status == "queued"


def test_messages_that_nobody_takes_do_not_pile_up(settings):
    with contextlib.closing(Waker(celery_app(settings))) as waker:
        waker.wake(BUILD_QUEUE, 10_000)
        eventually(lambda: len(list(settings.home.glob("broker/build/*.json"))) >= MAX_MESSAGES)
        waker.wake(BUILD_QUEUE, 10_000)
    assert len(list(settings.home.glob("broker/build/*"))) == MAX_MESSAGES


WITHOUT_SWEEP = """
import runpy, worker.service.serving
worker.service.serving.SWEEP_SECONDS = 3600
runpy.run_module("benchmarks.load_worker", run_name="__main__")
"""
LOSING_ACKS = """
import kombu.transport.redis, redis
def fail(*_):
    raise redis.ConnectionError("Redis went away before the acknowledgement.")
kombu.transport.redis.QoS._remove_from_indices = fail
"""


@pytest.mark.parametrize(
    ("broker", "fault"),
    [("folder", ""), ("redis", ""), ("redis", LOSING_ACKS)],
    ids=["folder", "redis", "redis losing acks"],
)
def test_celery_alone_carries_a_job_through_also_after_its_broker_lost_everything(broker, fault, tmp_path):
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(Redis("--save", "")) if broker == "redis" else None
        env = {"KERNELJUDGE_BROKER_URL": redis.url} if redis else {}
        server = stack.enter_context(Server(tmp_path, tmp_path / "cache", "--no-workers", env=env))
        for role in ("build", "run"):
            argv = [sys.executable, "-c", fault + WITHOUT_SWEEP, role]
            stack.enter_context(Command(argv, server.env, REPOSITORY))
        eventually(lambda: len(server.http.get("/v1/workers").json()["workers"]) == 2)
        assert server.get(server.submit("first"), wait=60)["status"] == "done"
        if redis:
            redis.stop()
            redis.start()
        else:
            (tmp_path / "broker" / "build" / "0-torn.json").write_bytes(b'{"body": \xff')
        assert server.get(server.submit("second"), wait=60)["status"] == "done"
