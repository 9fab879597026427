"""The pages, rendered on the server."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.pages import (
    api_docs,
    batches,
    compare,
    errors,
    forms,
    home,
    model,
    owners,
    problems,
    sign_in,
    submissions,
    workers,
)


def install(api: FastAPI) -> None:
    """Adds the pages to an app that already has its own error handlers."""
    boards, work = (home, problems, model), (submissions, compare, batches, forms, owners)
    for module in (*boards, *work, sign_in, workers, api_docs):
        api.include_router(module.router, include_in_schema=False)
    api.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    errors.install(api)
