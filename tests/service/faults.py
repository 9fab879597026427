"""The faults that every kind of deployment must survive, with real workers that really grade."""

import contextlib
import itertools
import signal
import time

from sqlalchemy import select

from store.database import UNAVAILABLE, Database
from store.queue.broker import BUILD_QUEUE, TASK, celery_app
from store.queue.workers import live_workers, targets_among
from store.tables import Job, Submission
from tests.service.harness import KERNELJUDGE, Command, Server, environment, eventually, is_running

SETTINGS = {
    "KERNELJUDGE_LEASE_SECONDS": "4",
    "KERNELJUDGE_BUILD_JOBS": "1",
    "KERNELJUDGE_STOP_SECONDS": "100",
}
_numbers = itertools.count()


def script(seconds=0.0):
    """Correct, and new to every cache. With `seconds`, both stages must load it, which takes that long."""
    slow = f"time.sleep({seconds})\nfrom torch.utils.cpp_extension import load_inline\n" if seconds else ""
    return (
        f"import time, torch  # {time.time()} {next(_numbers)}\n"
        f"{slow}"
        "class ModelNew(torch.nn.Module):\n"
        "    def forward(self, A, B):\n"
        "        return A @ B\n"
    )


class Deployment:
    """With `urls`: an API, a build worker and a run worker that share only those. Otherwise `serve` alone."""

    def __init__(self, stack, folder, cache, urls=None):
        env = SETTINGS | (urls or {})
        self.api = stack.enter_context(Server(folder / "api", cache, *["--no-workers"] * bool(urls), env=env))
        self.hosts = {"build": self.api, "cpu": self.api}
        for name, role in [("build", "build"), ("cpu", "run")] if urls else []:
            argv = [*KERNELJUDGE, "worker", "--role", role, "--device", "cpu"]
            self.hosts[name] = stack.enter_context(Command(argv, environment(folder / name, cache, env)))
        self.settings = self.api.settings.model_copy(update={"broker_url": env.get("KERNELJUDGE_BROKER_URL")})
        self.database = stack.enter_context(contextlib.closing(Database(self.settings)))

    def job_of(self, submission_id):
        with contextlib.suppress(*UNAVAILABLE), self.database.session() as session:
            return session.scalar(select(Job).join(Submission).where(Submission.id == submission_id))

    def catch(self, submission_id, stage, attempts=0):
        """Returns while a worker holds the job in this stage."""

        def held():
            job = self.job_of(submission_id)
            assert job, "the job ended before it was caught"
            return job.lease and (job.stage, job.attempts) == (stage, attempts)

        eventually(held, what=f"the {stage} stage")

    def submit_and_catch(self, stage):
        submission_id = self.api.submit(script(1))
        self.catch(submission_id, stage)
        return submission_id

    def verdicts(self, submission_id):
        self.api.wait(submission_id)
        history = self.api.http.get(f"/v1/submissions/{submission_id}/results").json()
        return [past["result"]["verdict"] for past in history]

    def is_graded_once_and_rightly(self, *submission_ids):
        for submission_id in submission_ids:
            assert self.verdicts(submission_id) == ["correct"], self.api.get(submission_id)["result"][
                "message"
            ]


def kill(*processes):
    """kill -9, and waits until all that they had started is gone too."""
    offspring = [child for process in processes for child in process.children(recursive=True)]
    for process in processes:
        process.kill()
    eventually(lambda: not any(map(is_running, offspring)), 60, "the orphans to end")


class Faults:
    def test_api_killed(self, deployment):
        ids = [deployment.submit_and_catch("run"), deployment.api.submit(script())]
        assert deployment.api.stop(signal.SIGKILL) == -signal.SIGKILL
        deployment.api.start()
        deployment.is_graded_once_and_rightly(*ids)

    def test_build_worker_killed(self, deployment):
        one = deployment.submit_and_catch("build")
        kill(deployment.hosts["build"].worker("build"))
        deployment.catch(one, "build", attempts=1)
        deployment.is_graded_once_and_rightly(one)

    def test_run_worker_killed(self, deployment):
        one = deployment.submit_and_catch("run")
        kill(deployment.hosts["cpu"].worker("cpu"))
        deployment.catch(one, "run", attempts=1)
        deployment.is_graded_once_and_rightly(one)

    def test_messages_delivered_again_and_again(self, deployment):
        celery = celery_app(deployment.settings)
        with deployment.database.session() as session:
            queues = [BUILD_QUEUE, *(target.queue for target in targets_among(live_workers(session)))]
        one = deployment.submit_and_catch("build")
        for queue in queues * 3:
            celery.send_task(TASK, queue=queue, task_id="the same message")
        deployment.api.wait(one)
        with celery.connection_for_write() as connection:
            declare = connection.default_channel.queue_declare
            eventually(lambda: not any(declare(queue).message_count for queue in queues))
        deployment.is_graded_once_and_rightly(one)
        assert deployment.hosts["cpu"].output.count(f'"{one}", "stage": "run"') == 1

    def test_sigterm_lets_the_job_finish(self, deployment):
        host = deployment.hosts["cpu"]
        one = deployment.submit_and_catch("run")
        assert host.stop(signal.SIGTERM) == 0
        assert deployment.job_of(one) is None
        if host is deployment.api:
            host.start()
        deployment.is_graded_once_and_rightly(one)
