"""Shows a browser the API's errors as pages."""

import inspect
import json
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from app.pages.rendering import page


def install(api: FastAPI) -> None:
    for kind, handler in list(api.exception_handlers.items()):
        api.exception_handlers[kind] = _as_page(handler)


def _as_page(handler: Any) -> Any:
    async def handle(request: Request, error: Exception) -> Response:
        response = handler(request, error)
        response = await response if inspect.isawaitable(response) else response
        for_browser = "text/html" in request.headers.get("accept", "")
        if not for_browser or request.url.path.startswith("/v1/") or not isinstance(response, JSONResponse):
            return response
        status = HTTPStatus(response.status_code)
        detail = json.loads(bytes(response.body))["detail"]
        shown = page(request, "error", status, status=status, detail=detail)
        for name, value in response.headers.items():
            shown.headers.setdefault(name, value)
        return shown

    return handle
