"""The pages, rendered on the server."""

from fastapi import FastAPI


def install(api: FastAPI) -> None:
    """Adds the pages to the app."""
