"""Turns a template into a response, with the headers that keep a stranger's text harmless."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from app import formats
from app.api.context import KEY_COOKIE

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # What a page shows depends on the reader's key.
    "Cache-Control": "private, no-cache",
}


def load_templates() -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader("app.pages"), PackageLoader("app.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals["address"] = formats.address
    templates.filters.update(
        figure=formats.figure,
        ms=formats.milliseconds,
        speedup=formats.speedup,
        percent=formats.percent,
        bytes=formats.byte_size,
        shape=formats.shape,
        moment=formats.moment,
    )
    return templates


def page(request: Request, template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    templates: Environment = request.app.state.templates
    html = templates.get_template(f"{template}.html").render(
        request=request, has_key=KEY_COOKIE in request.cookies, **values
    )
    return HTMLResponse(html.encode(errors="replace"), status_code, HEADERS)
