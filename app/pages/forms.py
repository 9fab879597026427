"""The form that submits code, and the one that gives a browser a key."""

from collections.abc import AsyncIterator, Mapping
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from app.api.bodies import read_form
from app.api.catalog import BUILT_IN, KnownProblem, added_problems
from app.api.context import KEY_COOKIE, CallerDep, Service, ServiceDep, SessionDep
from app.api.errors import explain
from app.api.intake import accept_submission
from app.api.leaderboard import DTYPES, SIZES
from app.pages.live_devices import LiveDevices
from app.pages.rendering import page
from kerneljudge.request import MAX_CODE_BYTES, MAX_REFERENCE_BYTES, PRECISIONS
from kerneljudge.store.access import Caller
from kerneljudge.store.database import UNAVAILABLE
from kerneljudge.store.keys import find_caller
from kerneljudge.text import NotText, decode_text, normalise
from kerneljudge.wire import SubmissionRequest

COOKIE_SECONDS = 30 * 86_400
MAX_FIELD_BYTES = 4 * MAX_CODE_BYTES
"""Far past the limit on code, so that text which is too long can be handed back."""

router = APIRouter()


def _problems(service: Service) -> list[KnownProblem]:
    try:
        with service.database.session() as session:
            return [*BUILT_IN, *added_problems(session)]
    except UNAVAILABLE:  # The form must still hand the user's text back.
        return BUILT_IN


def _form_page(
    request: Request,
    service: Service,
    caller: Caller,
    fields: Mapping[str, str],
    error: HTTPException | None = None,
) -> HTMLResponse:
    response = page(
        request,
        "submit",
        error.status_code if error else 200,
        fields=fields,
        error=error and error.detail,
        caller=caller,
        needs_key=service.keys_required and caller.key_id is None,
        problems=_problems(service),
        dtypes=DTYPES,
        max_reference_bytes=MAX_REFERENCE_BYTES,
        sizes=SIZES,
        precisions=PRECISIONS,
        max_bytes=MAX_CODE_BYTES,
    )
    response.headers.update((error and error.headers) or {})
    return response


@router.get("/submit")
def submit_form(
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    problem: str = "2",
    size: str = "",
    gpu: str = "",
    dtype: str = "",
) -> HTMLResponse:
    with service.database.session() as session:
        size = size or LiveDevices.alive(session).default_size
    fields = {"problem": problem, "size": size, "gpu": gpu, "dtype": dtype}
    return _form_page(request, service, caller, fields)


async def _posted(request: Request) -> AsyncIterator[FormData]:
    form = await read_form(request, max_files=1, max_fields=50, max_part_size=MAX_FIELD_BYTES)
    try:
        yield form
    finally:
        await form.close()


def _uploaded_text(upload: UploadFile) -> str:
    try:
        return decode_text(upload.file.read())
    except NotText as error:
        raise HTTPException(422, f"{upload.filename}: {error}") from None


def _request_from(fields: Mapping[str, str]) -> SubmissionRequest:
    if not fields.get("code", "").strip():
        raise HTTPException(422, "Paste a script or a model's response, or choose a file that holds one.")
    given = {name: value for name, value in fields.items() if value.strip()}
    if "reference" in given:
        given.pop("problem", None)
    try:
        return SubmissionRequest.model_validate(given)
    except ValidationError as error:
        raise HTTPException(422, explain(error.errors())) from None


@router.post("/submit")
def submit(
    request: Request, service: ServiceDep, caller: CallerDep, form: Annotated[FormData, Depends(_posted)]
) -> Response:
    fields = {name: normalise(value) for name, value in form.items() if isinstance(value, str)}
    fields.pop("file", None)
    try:
        if isinstance(upload := form.get("file"), UploadFile) and upload.filename:
            fields["code"] = _uploaded_text(upload)
        submission_id = accept_submission(service, caller, _request_from(fields))
    except HTTPException as error:
        return _form_page(request, service, caller, fields, error)
    except UNAVAILABLE:
        refusal = HTTPException(503, "The database is unavailable. Try again in a moment.")
        return _form_page(request, service, caller, fields, refusal)
    return RedirectResponse(f"/submissions/{submission_id}", 303)


@router.get("/key")
def key_form(request: Request, caller: CallerDep) -> HTMLResponse:
    return page(request, "key", caller=caller, error=None)


@router.post("/key")
def use_key(request: Request, session: SessionDep, key: Annotated[str, Form()] = "") -> Response:
    if find_caller(session, key.strip()) is None:
        return page(request, "key", 401, caller=Caller(), error="That key is unknown or revoked.")
    response = RedirectResponse("/key", 303)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        KEY_COOKIE, key.strip(), max_age=COOKIE_SECONDS, httponly=True, samesite="strict", secure=secure
    )
    return response


@router.post("/key/forget")
def forget_key() -> Response:
    response = RedirectResponse("/key", 303)
    response.delete_cookie(KEY_COOKIE)
    return response
