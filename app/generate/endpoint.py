"""A model behind an OpenAI-compatible API."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import openai

from app.batch.read.answers import answers_in
from app.errors import UsageError

Message = Any
"""The SDK's dictionary of a role and its content."""

_HIDDEN = "[the key]"
_SHORTEST_SECRET = 12
"""A shorter key is a word such as EMPTY, which a model's answer may hold by chance."""
_MESSAGE_CHARACTERS = 300


class RequestFailed(Exception):
    """The message does not hold the key."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Endpoint:
    def __init__(
        self, url: str, key: str, model: str, sampling: Mapping[str, Any], retries: int, timeout: float
    ) -> None:
        """`sampling` goes into the body of each request."""
        if not url.startswith(("http://", "https://")):
            raise UsageError("--endpoint is an address such as http://127.0.0.1:8080/v1.")
        if not (key.isascii() and key.isprintable()):
            raise UsageError("The endpoint's key has characters that no key has.")
        self._key, self._model, self._sampling = key, model, dict(sampling)
        self._client = openai.OpenAI(
            base_url=url.rstrip("/").removesuffix("/chat/completions"),
            api_key=key or "none",  # The SDK wants one even where the server does not.
            max_retries=retries,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
        )
        # OpenAI's newer models refuse the name that every other server knows.
        if self._client.base_url.host == "api.openai.com" and "max_tokens" in sampling:
            self._sampling["max_completion_tokens"] = self._sampling.pop("max_tokens")

    def complete(self, messages: Sequence[Message]) -> dict[str, Any]:
        """A chat completion with an answer in it. Raises RequestFailed."""
        try:
            text = self._client.chat.completions.with_raw_response.create(
                model=self._model, messages=messages, extra_body=self._sampling
            ).text
        except openai.APIStatusError as error:
            raise self._failed(f"HTTP {error.status_code}", error.body, error.status_code) from None
        except openai.APIError as error:
            raise self._failed(error.message.rstrip("."), error.__cause__) from None
        try:
            body = json.loads(
                text.replace(self._key, _HIDDEN) if len(self._key) >= _SHORTEST_SECRET else text
            )
        except ValueError:
            raise self._failed("The reply is not whole JSON", text[:80]) from None
        answers = answers_in(body) if isinstance(body, dict) and body.get("choices") else None
        if not answers or len(answers) > 1:
            raise self._failed("The reply is not one answer", body)
        if answers[0].stop and answers[0].stop.failed:
            choice = body["choices"][0]
            raise self._failed("The server gave up", choice.get("error") or choice.get("finish_reason"))
        return body

    def _failed(self, what: str, detail: object, status: int | None = None) -> RequestFailed:
        while isinstance(detail, dict) and (inner := detail.get("message") or detail.get("error")):
            detail = inner
        text = f"{what}: {detail}" if detail else what
        text = text.replace(self._key, _HIDDEN) if self._key else text
        return RequestFailed(" ".join(text.split())[:_MESSAGE_CHARACTERS].rstrip(".") + ".", status)
