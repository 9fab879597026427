"""A worker process, as the supervisor starts it: python -m worker.service.process ID ASSIGNMENT"""

import logging
import os
import signal
import sys
import threading

from common.logs import configure_logs
from common.settings import Settings
from worker.sandbox import SandboxUnavailable
from worker.service.assignment import EXIT_CANNOT_WORK, Assignment
from worker.service.handlers import BuildHandler, RunHandler, describe_worker
from worker.service.serving import StopRequest, serve_queue

log = logging.getLogger("worker.service.process")


def main(worker_id: str, assignment: Assignment) -> int:
    settings = Settings()
    configure_logs(settings, assignment.name)
    stop = StopRequest()
    signal.signal(signal.SIGTERM, lambda *_: stop.within(settings.stop_seconds))
    signal.signal(signal.SIGINT, lambda *_: stop.within(0))

    def follow_supervisor() -> None:
        os.read(sys.stdin.fileno(), 1)  # Returns when the supervisor closes the pipe, or dies.
        stop.within(0)

    threading.Thread(target=follow_supervisor, daemon=True).start()
    device = assignment.device
    try:
        handler = RunHandler(settings, device, lazy=assignment.standby) if device else BuildHandler(settings)
        serve_queue(settings, describe_worker(settings, worker_id, assignment), handler, stop)
    except SandboxUnavailable as error:
        log.error("cannot work here: %s", error)
        return EXIT_CANNOT_WORK
    except Exception:
        log.exception("crashed")
        return 1
    return 0


if __name__ == "__main__":
    # Celery's thread and abandoned slots would hold up a normal exit.
    os._exit(main(sys.argv[1], Assignment.model_validate_json(sys.argv[2])))
