"""No input gets a 5xx, and every answer is one that the OpenAPI document promises."""

import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from tests.service.harness import Server

HOSTILE = ["\0", "a\ud800b", "\udfff\0", "' OR 1=1 --", "9" * 5000, "-1", "nan", "%"]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    env = {}
    if request.param == "postgresql":
        env["KERNELJUDGE_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    with Server(home, home / "cache", "--no-workers", env=env) as server:
        yield server


def test_generated_requests(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    argv = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
    argv += [
        "--seed",
        "1",
        "--max-examples",
        "15",
        "--phases",
        "examples,coverage,fuzzing",
        "--generation-database",
        "none",
    ]
    argv += ["--generation-allow-x00", "true", "--suppress-health-check", "all"]
    # Real ids take it past the 404s, and a long poll would only make it wait.
    batch = server.http.post("/v1/batches", json={"items": [{"problem": 2, "code": ""}]}).json()["id"]
    own = server.submit("")
    fixed = f'[parameters]\nwait = 0\n"path.batch_id" = "{batch}"\nsubmission_id = "{own}"\n'
    (tmp_path / "schemathesis.toml").write_text(fixed)
    ran = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    newest = server.http.get("/v1/submissions").json()["submissions"][0]
    assert newest["id"] != own, "no generated submission was accepted"


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_nul_bytes_and_lone_surrogates_in_every_place(server, text):
    spec = server.http.get("/openapi.json").json()
    escaped = quote(text, safe="", errors="surrogatepass")
    answers = []
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            parameters = operation.get("parameters", [])
            slots = [one["name"] for one in parameters if one["in"] == "path"]
            answers.append(server.http.request(method, path.format(**dict.fromkeys(slots, escaped))))
            plain = path.format(**dict.fromkeys(slots, "2"))
            for one in parameters:
                answers.append(server.http.request(method, f"{plain}?problem=2&{one['name']}={escaped}"))

    good = {"problem": 2, "code": "pass"}
    for field in [
        *spec["components"]["schemas"]["SubmissionRequest"]["properties"],
        "name",
        "sample_id",
        text,
    ]:
        for path, body in [
            ("/v1/submissions", good | {field: text}),
            ("/v1/batches", {"items": [good], field: text}),
            ("/v1/batches", {"items": [good | {field: text}]}),
        ]:
            headers = {"Content-Type": "application/json", "Idempotency-Key": str(hash((text, len(answers))))}
            answers.append(server.http.post(path, content=json.dumps(body), headers=headers))
            if answers[-1].status_code == 202:
                answers.append(server.http.get(f"{path}/{answers[-1].json()['id']}").raise_for_status())
    assert [
        (answer.request.url, answer.request.content) for answer in answers if answer.status_code >= 500
    ] == []
