"""What `make run` does: start the service, submit a folder of examples, and keep serving until Ctrl-C."""

import signal
import subprocess
import sys
from pathlib import Path

from common.settings import Settings
from kerneljudge import Client, ClientError
from worker.hardware.devices import find_devices

REFERENCE = "reference.py"
"""Scripts in a subfolder solve its reference. The others solve problem 2."""


def submit_examples(url: str, folder: Path) -> None:
    has_gpu = find_devices()[0].kind == "cuda"
    print("Submitting the examples. The first build also sets up the fast path, in about 20 s.", flush=True)
    with Client(url, require_gpu=False, author="examples") as client:
        submitted = {}
        for path in [*sorted(folder.glob("*.py")), *sorted(folder.glob("*/*.py"))]:
            if path.name == REFERENCE:
                continue
            on_gpu = has_gpu and not path.name.startswith("cpu_")
            reference = None if path.parent == folder else path.with_name(REFERENCE).read_text()
            submitted[str(path.relative_to(folder))] = client.submit(
                None if reference else 2,
                path.read_text(),
                reference=reference,
                device="cuda" if on_gpu else "cpu",
                size="full" if on_gpu else "small",
            )
        for name, submission in submitted.items():
            result = client.wait(submission)
            print(f"  {name:<32}{result.verdict:<15}{result.message}", flush=True)
    print(f"The leaderboard is at {url} and the API's docs at {url}/docs. Ctrl-C stops it.", flush=True)


def main(folder: str, *serve_flags: str) -> int:
    command = [sys.executable, "-P", "-m", "app.cli.main", "serve", *serve_flags]
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    log = Settings().home / "serve.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("w") as errors,
        # In a group of its own, so that Ctrl-C reaches it once, from here.
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, process_group=0
        ) as server,
    ):
        assert server.stdout
        try:
            if announcement := server.stdout.readline():
                print(f"{announcement}{server.stdout.readline()}Its log is {log}.", flush=True)
                submit_examples(announcement.split()[-1], Path(folder))
            sys.stdout.writelines(server.stdout)
            print(log.read_text()[-2000:], file=sys.stderr)
        except ClientError as error:
            print(error, file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            pass
        finally:
            server.send_signal(signal.SIGINT)
        return server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
