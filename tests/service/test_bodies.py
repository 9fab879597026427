"""Bodies that are too large, too slow or costly to parse, against a real socket."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest
import uvicorn
from hypothesis import given
from hypothesis import strategies as st
from starlette import formparsers

from app.api import bodies, request_checks
from app.api.context import LARGE_BODIES
from app.api.factory import create_app
from app.api.server import server_config
from common.settings import Settings
from kerneljudge import json_size
from kerneljudge.request import MAX_CODE_BYTES, MAX_REFERENCE_BYTES
from tests.caps import capped
from tests.service.harness import eventually

pytestmark = pytest.mark.timeout(120)

JSON = {"Content-Type": "application/json"}
ITEM = b'{"problem":2,"code":""'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return uvicorn.Server(server_config(create_app(Settings(home=tmp_path_factory.mktemp("home")))))


@pytest.fixture(scope="module")
def http(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join()


def fields(count):
    return b"".join(b',"%d":0' % number for number in range(count))


def items(*parts):
    return b'{"items":[' + b"".join(parts) + b"]}"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/batches", lambda: items(b"{}," * 7_000_000, b"{}"), 413, "500,000 JSON values"),
        ("/v1/batches", lambda: items(b"{}," * 200_000, b"{}"), 422, "items[0].code: Field required."),
        ("/v1/batches", lambda: items(ITEM, fields(300_000), b"}"), 413, "4,096 fields"),
        ("/v1/batches", lambda: items(b",".join([ITEM + fields(4000) + b"}"] * 100)), 422, "And 3995 more."),
        ("/v1/batches", lambda: items(b"{}," * 300_000, b"{}").decode().encode("utf-16"), 413, "JSON values"),
        ("/v1/submissions", lambda: ITEM + fields(300_000) + b"}", 413, "4,096 fields"),
        (
            "/kernelgym/evaluate/batch",
            lambda: b'{"tasks":[' + b"{}," * 2_000_000 + b"{}]}",
            413,
            "JSON values",
        ),
        ("/key", lambda: b"key=" + b"%00" * 100_000, 413, "64 KiB"),
    ],
    ids=range(8),
)
def test_a_body_that_would_take_gigabytes_is_refused_for_little(http, path, body, status, cause):
    content = body()
    with capped(250):
        answer = http.post(path, content=content, headers=JSON)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_the_longest_code_and_reference_fit_however_they_are_escaped(http):
    code, reference = "\1" * MAX_CODE_BYTES, "\1" * MAX_REFERENCE_BYTES
    one = http.post("/v1/submissions", json={"code": code, "reference": reference}).json()["id"]
    assert http.get(f"/v1/submissions/{one}/code").text == code


@pytest.mark.parametrize(
    ("parser", "path", "body"),
    [
        (
            (bodies, "count_values"),
            "/v1/batches",
            {"json": {"items": [{"problem": 2, "code": "#" * 99_999}]}},
        ),
        ((formparsers, "unquote_plus"), "/submit", {"data": {"problem": 2, "code": "pass"}}),
    ],
)
def test_others_are_answered_while_a_body_is_parsed(http, monkeypatch, parser, path, body):
    parsing, answered, real = threading.Event(), threading.Event(), getattr(*parser)

    def slow_once(text):
        if not parsing.is_set():
            parsing.set()
            answered.wait()
        return real(text)

    monkeypatch.setattr(*parser, slow_once)
    with ThreadPoolExecutor(1) as pool:
        post = pool.submit(http.post, path, **body)
        try:
            assert parsing.wait(60)
            assert http.get("/healthz").status_code == 200
            assert http.post("/v1/submissions", json={"problem": 2, "code": ""}).status_code == 202
        finally:
            answered.set()
        assert post.result().status_code in (202, 303)


def connect(http, start=b""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(str(http.base_url)).port), timeout=60)
    connection.sendall(start)
    return connection


def upload(path, length):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{{".encode()


def until_closed(connection):
    with connection, connection.makefile("rb") as answer:
        return answer.read()


def test_a_connection_that_stalls_anywhere_is_closed(http, server, monkeypatch):
    monkeypatch.setattr(request_checks, "STALL_SECONDS", 0.1)
    monkeypatch.setattr(server.config, "timeout_keep_alive", 0.3)
    starts = [upload(path, 999) for path in ("/v1/submissions", "/kernelgym/evaluate", "/submit")]
    starts += [upload("/v1/batches", 60 << 20)] * (LARGE_BODIES + 1)
    for connection in [connect(http, start) for start in starts]:
        assert until_closed(connection).startswith(b"HTTP/1.1 408")

    refused = connect(http, upload("/v1/batches", 1 << 40))
    assert refused.recv(12) == b"HTTP/1.1 413"
    refused.sendall(b"more")
    silent = [connect(http), connect(http, b"POST /v1/batches HTTP/1.1\r\nHo")]
    assert [until_closed(connection) for connection in silent] == [b"", b""]
    assert b"64 MiB" in until_closed(refused)


def test_a_body_that_trickles_is_closed_too(http, monkeypatch):
    monkeypatch.setattr(request_checks, "STALL_SECONDS", 0.3)
    with connect(http, upload("/v1/submissions", 99_999)) as connection:
        connection.settimeout(0.02)

        def answer():
            try:
                return connection.recv(12)
            except TimeoutError:
                connection.sendall(b" ")

        assert eventually(answer, 30) == b"HTTP/1.1 408"


def values_in(value):
    if not isinstance(value, list | dict):
        return 0
    return max(len(value), 1) + sum(map(values_in, value.values() if isinstance(value, dict) else value))


TEXTS = st.text('\\",[{a', max_size=6)


@given(
    st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8),
    st.integers(1, 9),
)
def test_values_are_counted_wherever_the_text_is_cut(value, piece):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_size, "_PIECE", piece)
        assert json_size.count_values(json.dumps(value)) == values_in(value)
