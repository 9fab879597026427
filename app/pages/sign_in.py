"""The form that gives a browser a key."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.api.context import KEY_COOKIE, CallerDep, SessionDep
from app.pages.rendering import page
from store.access import Caller
from store.keys import find_caller

COOKIE_SECONDS = 30 * 86_400

router = APIRouter()


@router.get("/key")
def key_form(request: Request, caller: CallerDep) -> HTMLResponse:
    lapsed = KEY_COOKIE in request.cookies and caller.key_id is None
    error = "The key that this browser holds is unknown or revoked." if lapsed else None
    return page(request, "key", caller=caller, error=error)


@router.post("/key")
def use_key(request: Request, session: SessionDep, key: Annotated[str, Form()] = "") -> Response:
    if find_caller(session, key.strip()) is None:
        return page(request, "key", 401, caller=Caller(), error="That key is unknown or revoked.")
    response = RedirectResponse("/key", 303)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    # Lax, so that a link from another site finds its reader signed in. Posts from there are refused anyway.
    response.set_cookie(
        KEY_COOKIE, key.strip(), max_age=COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure
    )
    return response


@router.post("/key/forget")
def forget_key() -> Response:
    response = RedirectResponse("/key", 303)
    response.delete_cookie(KEY_COOKIE)
    return response
