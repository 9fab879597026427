"""docker-compose.yml without a Docker engine: its commands run as processes, against real servers."""

import contextlib
import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest
import yaml

from tests.service.faults import script
from tests.service.harness import KERNELJUDGE, REPOSITORY, Command, environment, eventually
from tests.service.servers import Redis, free_port

FILE = REPOSITORY / "docker-compose.yml"
PASSWORDS = {"POSTGRES_PASSWORD": "f00d", "REDIS_PASSWORD": "beef"}


def services(**variables):
    """The file, with ${NAME:?message} and ${NAME:-default} filled in as Compose does."""
    values = PASSWORDS | variables
    text = re.sub(r"\$\{(\w+):[?-]([^}]*)\}", lambda found: values.get(found[1], found[2]), FILE.read_text())
    return yaml.safe_load(text)["services"]


def test_compose_accepts_the_file_only_with_passwords(tmp_path):
    for compose in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            break
    else:
        pytest.skip("needs Docker Compose")
    argv = [*compose, "--file", FILE, "--env-file", os.devnull, "config", "--quiet"]
    bare = {name: value for name, value in os.environ.items() if name not in PASSWORDS}
    assert subprocess.run(argv, env=bare | PASSWORDS).returncode == 0
    assert "Set it in .env" in subprocess.run(argv, env=bare, capture_output=True, text=True).stderr


def test_nothing_is_root_privileged_or_published_but_the_api():
    assert re.findall(r"^USER (\S+)", (REPOSITORY / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    for name, service in services().items():
        assert "healthcheck" in service and not service.keys() & {"privileged", "cap_add", "network_mode"}
        assert ("ports" in service) == (name == "api")
        assert service.get("user") == (None if "build" in service else name)


def test_every_choice_of_the_image_can_be_made_from_compose():
    dockerfile = (REPOSITORY / "Dockerfile").read_text()
    assert services()["api"]["build"]["args"] == re.findall(r"^ARG (\w+)", dockerfile, re.MULTILINE)
    [arguments] = re.findall(r"^RUN pip install (.*torch.*)", dockerfile, re.MULTILINE)
    for index, option in [("", []), ("http://127.0.0.1/cu128", ["--index-url", "http://127.0.0.1/cu128"])]:
        env = {"TORCH_VERSION": "2.11.0", "TORCH_INDEX_URL": index}
        words = subprocess.check_output(["/bin/sh", "-c", f"echo {arguments}"], env=env, text=True).split()
        assert words == ["--no-cache-dir", *option, "torch==2.11.0"]


def test_its_commands_grade_a_submission(tmp_path, shared_cache, postgres):
    named = services(RUN_DEVICE="cpu")
    port = str(free_port())
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(Redis(*named["redis"]["command"][1:]))
        places = {
            "postgres:5432/judge": postgres.new_database().partition("@")[2],
            "redis:6379": f"127.0.0.1:{redis.port}",
            "8000": port,
        }

        def here(word):
            return re.sub("|".join(places), lambda found: places[found[0]], word)

        def env_of(name):
            own = {variable: here(value) for variable, value in named[name]["environment"].items()}
            return environment(tmp_path / name, shared_cache, own | {"no_proxy": "*"})

        def healthy(name):
            _, program, *arguments = here(" ".join(named[name]["healthcheck"]["test"])).split()  # As podman.
            argv = {"python": [sys.executable], "kerneljudge": KERNELJUDGE}[program] + arguments
            return subprocess.run(argv, env=env_of(name), capture_output=True).returncode == 0

        assert not healthy("api") and not healthy("gpu-worker")
        ours = [name for name, service in named.items() if "build" in service]
        started = [
            stack.enter_context(Command([*KERNELJUDGE, *map(here, named[name]["command"])], env_of(name)))
            for name in ours
        ]
        for command in started:
            command.wait_for_output("is at|Workers started")
        assert all(map(healthy, ours))

        http = stack.enter_context(
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False)
        )
        body = {"problem": 2, "size": "small", "code": script()}
        assert http.post("/v1/submissions", json=body).status_code == 401
        key = subprocess.check_output([*KERNELJUDGE, "keys", "create", "ada"], env=env_of("api"), text=True)
        one = http.post(
            "/v1/submissions", json=body, headers={"Authorization": f"Bearer {key.strip()}"}
        ).json()
        result = eventually(lambda: http.get(f"/v1/submissions/{one['id']}?wait=30").json()["result"])
        assert result["verdict"] == "correct"
        assert http.get("/readyz").json() == {
            "broker": True,
            "build_workers": 1,
            "run_workers": 1,
            "out_of_service": 0,
            "stuck_jobs": 0,
        }
        assert not any(password in command.output for command in started for password in (":f00d", ":beef"))
