"""Shows a browser the API's errors as pages."""

import inspect
import json
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response

from app.pages.rendering import page


def install(api: FastAPI) -> None:
    for kind, handler in list(api.exception_handlers.items()):
        api.exception_handlers[kind] = _as_page(handler)


def _as_page(handler: Any) -> Any:
    async def handle(request: Request, error: Exception) -> Response:
        response = handler(request, error)
        response = await response if inspect.isawaitable(response) else response
        for_browser = "text/html" in request.headers.get("accept", "")
        if not for_browser or request.url.path.startswith("/v1/") or response is None:
            return response
        status = HTTPStatus(response.status_code)
        return page(request, "error", status, status=status, detail=json.loads(response.body)["detail"])

    return handle
