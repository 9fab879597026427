"""/docs: the OpenAPI document as a page that needs no other host."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from markupsafe import Markup, escape

from app.pages.rendering import page

Schema = Mapping[str, Any]
BOUNDS = {
    "minimum": "from {}",
    "exclusiveMinimum": "above {}",
    "maximum": "up to {}",
    "maxLength": "up to {} characters",
    "maxItems": "up to {} items",
}

router = APIRouter()


class Field(NamedTuple):
    name: str
    type: Markup
    required: bool
    default: str | None
    description: Markup


def prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def type_of(schema: Schema) -> Markup:
    """In words, with a link to each named schema."""
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if members := schema.get("anyOf") or schema.get("allOf"):
        return Markup(" or ").join(map(type_of, members))
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return Markup(", ").join(Markup("<code>{}</code>").format(value) for value in values)
    kind = escape(schema.get("format") or schema.get("type") or schema.get("title") or "any")
    if "items" in schema:
        kind = "list of " + type_of(schema["items"])
    elif isinstance(inner := schema.get("additionalProperties"), dict):
        kind = "map to " + type_of(inner)
    bounds = [text.format(f"{schema[name]:,.0f}") for name, text in BOUNDS.items() if name in schema]
    return Markup(" ").join([kind, *bounds])


def _field(name: str, schema: Schema, required: bool) -> Field:
    default = None if schema.get("default") is None else json.dumps(schema["default"])
    return Field(name, type_of(schema), required, default, prose(schema.get("description", "")))


def fields_of(schema: Schema) -> list[Field]:
    required = schema.get("required", [])
    return [_field(name, each, name in required) for name, each in schema.get("properties", {}).items()]


def parameters_of(operation: Schema) -> list[Field]:
    return [
        _field(each["name"] + " (header)" * (each["in"] == "header"), each["schema"], each["required"])
        for each in operation.get("parameters", [])
    ]


@router.get("/docs")
def api_docs_page(request: Request) -> HTMLResponse:
    document = request.app.openapi()
    return page(
        request,
        "api_docs",
        document=document,
        routes=[
            (method.upper(), path, operation)
            for path, methods in document["paths"].items()
            for method, operation in methods.items()
        ],
        prose=prose,
        type_of=type_of,
        fields_of=fields_of,
        parameters_of=parameters_of,
    )
