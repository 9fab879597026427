"""Everything, the database and the broker too, on one small file system that fills up in mid-job."""

import contextlib
import errno
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.service.faults import Deployment, script
from tests.service.harness import eventually
from tests.service.servers import Postgres, Redis


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as folder:
        mount = subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], capture_output=True
        )
        if mount.returncode:
            pytest.skip("needs the right to mount a tmpfs")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with path.open("ab", buffering=0) as filler, pytest.raises(OSError) as full:
        while True:
            filler.write(bytes(1 << 20))
    assert full.value.errno == errno.ENOSPC


@pytest.mark.parametrize("kind", ["embedded", "team"])
def test_a_full_disk_refuses_new_work_and_loses_none(kind, disk, shared_cache):
    with contextlib.ExitStack() as stack:
        urls = kind == "team" and {
            "KERNELJUDGE_DATABASE_URL": stack.enter_context(Postgres(parent=disk)).new_database(),
            "KERNELJUDGE_BROKER_URL": stack.enter_context(Redis(parent=disk)).url,
        }
        deployment = Deployment(stack, disk, shared_cache, urls)
        accepted = [deployment.submit_and_catch("build"), deployment.api.submit(script())]

        def refused():
            fill(disk / "filler")
            body = {"problem": 2, "size": "small", "code": f"{script()}# {os.urandom(100_000).hex()}"}
            answer = deployment.api.http.post("/v1/submissions", json=body)
            assert answer.status_code in (202, 503), answer.text
            accepted.extend([answer.json()["id"]] if answer.status_code == 202 else [])
            return answer.status_code == 503

        eventually(refused)
        deployment.hosts["build"].wait_for_output("is full")
        (disk / "filler").unlink()
        deployment.is_graded_once_and_rightly(*accepted, deployment.api.submit(script()))
