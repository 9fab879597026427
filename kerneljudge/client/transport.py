"""Runs flows over HTTP.

A flow is a generator that does no I/O: it yields a request to send or a number of seconds to sleep.
"""

import asyncio
import time
from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

import httpx

T = TypeVar("T")
Reply = httpx.Response | httpx.RequestError | None
Flow = Generator[httpx.Request | float, Reply, T]


def run(flow: Flow[T], http: httpx.Client) -> T:
    reply: Reply = None
    with closing(flow):
        while True:
            try:
                step = flow.send(reply)
            except StopIteration as stop:
                return stop.value
            if not isinstance(step, httpx.Request):
                time.sleep(step)
                reply = None
                continue
            try:
                reply = http.send(step)
            except httpx.RequestError as error:
                reply = error


async def run_async(flow: Flow[T], http: httpx.AsyncClient) -> T:
    reply: Reply = None
    with closing(flow):
        while True:
            try:
                step = flow.send(reply)
            except StopIteration as stop:
                return stop.value
            if not isinstance(step, httpx.Request):
                await asyncio.sleep(step)
                reply = None
                continue
            try:
                reply = await http.send(step)
            except httpx.RequestError as error:
                reply = error
