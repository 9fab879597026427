"""Every route, field, flag, setting and exported name of the release is still offered."""

import re
from typing import Literal

import pytest
from fastapi.testclient import TestClient
from pydantic import Field, create_model

from app.api.factory import create_app
from tests.release.interface import describe_interface
from tests.release.recorded import recorded
from tests.release.schemas import Schemas

RELEASED = recorded("interface")
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(scope="module")
def today():
    return describe_interface()


def operations(document):
    """By method and path. A client cannot see the name of a path's parameter."""
    return {
        f"{method.upper()} {re.sub('{.*?}', '{}', path)}": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def as_request(operation):
    """An operation's parameters and body as the schema of one object."""
    parts = {
        "path" if each["in"] == "path" else each["name"]: (each["schema"], each.get("required"))
        for each in operation.get("parameters", [])
    }
    body = operation.get("requestBody", {})
    parts |= {kind: (each["schema"], body.get("required")) for kind, each in body.get("content", {}).items()}
    return {
        "properties": {name: schema for name, (schema, _) in parts.items()},
        "required": [name for name, (_, required) in parts.items() if required],
    }


def as_response(operation):
    bodies = {
        f"{status} {kind}": each["schema"]
        for status, response in operation["responses"].items()
        for kind, each in response.get("content", {}).items()
    }
    return {"properties": bodies}


def test_routes(settings):
    with TestClient(create_app(settings), base_url="http://localhost") as http:
        schemas = Schemas(recorded("openapi"), http.get("/openapi.json").json())
    offered, breaks = operations(schemas.today), []
    for route, old in operations(schemas.released).items():
        assert route in offered
        breaks += schemas.in_request(as_request(old), as_request(offered[route]), route)
        breaks += schemas.in_response(as_response(old), as_response(offered[route]), route)
    assert breaks == []


@pytest.mark.parametrize("name", ["settings", "request", "result"])
def test_fields(today, name):
    schemas = Schemas(RELEASED[name], today[name])
    compare = schemas.in_response if name == "result" else schemas.in_request
    assert list(compare(schemas.released, schemas.today, name)) == []
    assert today["settings_prefix"] == RELEASED["settings_prefix"]


def test_flags(today):
    for command, released in RELEASED["commands"].items():
        offered = today["commands"][command]
        for word, old in released.items():
            new, where = offered[word], f"{command} {word}"
            assert new["takes_value"] == old["takes_value"] and new["repeats"] >= old["repeats"], where
            assert old["required"] or new["default"] == old["default"], where
            assert not new["choices"] or set() < set(old["choices"]) <= set(new["choices"]), where
        for word, new in offered.items():
            assert not new["required"] or released.get(word, {}).get("required"), f"{command} {word}"


def assert_takes_the_same_calls(old, new, where):
    def positional(parameters):
        return [each["name"] for each in parameters if each["kind"] in POSITIONAL]

    assert positional(new)[: len(positional(old))] == positional(old), where
    offered = {each["name"]: each for each in new}
    for parameter in old:
        now = offered.pop(parameter["name"], None)
        assert now and now["kind"] in (parameter["kind"], "POSITIONAL_OR_KEYWORD"), (where, parameter)
        assert "default" not in parameter or now.get("default") == parameter["default"], (where, parameter)
    assert all("default" in added or added["kind"].startswith("VAR_") for added in offered.values()), where


def test_exported_names(today):
    for name, released in RELEASED["names"].items():
        offered = today["names"][name]
        assert set(released["bases"]) <= set(offered["bases"]), name
        for member, old in released["members"].items():
            new, where = offered["members"][member], f"{name}.{member}"
            assert (new.get("value"), new.get("awaited")) == (old.get("value"), old.get("awaited")), where
            assert_takes_the_same_calls(old.get("parameters", []), new.get("parameters", []), where)


@pytest.mark.parametrize(
    ("old", "new", "breaks_requests", "breaks_responses"),
    [
        ({"a": (int, ...)}, {"a": (int, ...), "b": (str | None, None)}, False, False),
        ({"a": (int, ...)}, {"a": (int, ...), "b": (int, ...)}, True, False),
        ({"a": (int, ...)}, {"b": (int, 0)}, True, True),
        ({"a": (int, ...)}, {"a": (int | str | None, None)}, False, True),
        ({"a": (list[float], ...)}, {"a": (list[float | None], ...)}, False, True),
        ({"a": (Literal["x", "y"], ...)}, {"a": (Literal["x", "y", "z"], ...)}, False, True),
        ({"a": (Literal["x", "y"], ...)}, {"a": (Literal["x"], ...)}, True, False),
        ({"a": (dict[Literal["x"], int], ...)}, {"a": (dict[str, int], ...)}, False, True),
        ({"a": (int, Field(le=9))}, {"a": (int, Field(le=8))}, True, False),
        ({"a": (int, 1)}, {"a": (int, 2)}, True, False),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(old, new, breaks_requests, breaks_responses):
    old, new = (
        create_model("Outer", inner=(create_model("Inner", **fields), ...)).model_json_schema()
        for fields in (old, new)
    )
    assert any(Schemas(old, new).in_request(old, new, "")) == breaks_requests
    assert any(Schemas(old, new).in_response(old, new, "")) == breaks_responses
