"""The pages, rendered on the server."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.pages import boards, errors, forms, status, submissions
from app.pages.rendering import load_templates


def install(api: FastAPI) -> None:
    """Adds the pages to an app that already has its own error handlers."""
    api.state.templates = load_templates()
    for module in (boards, submissions, forms, status):
        api.include_router(module.router, include_in_schema=False)
    api.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    errors.install(api)
