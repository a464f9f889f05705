"""The connection to one service. It is the only place that holds the key."""

import os
from contextlib import suppress
from typing import Any

import openai

from corpus.errors import EngineError
from corpus.generators.engines.services.responses import Response, find, parse_body
from corpus.recipe import Model

_MESSAGE_CHARS = 500
_LISTING_SECONDS = 20


class Client:
    def __init__(self, model: Model) -> None:
        self._model = model
        # Without a stated key the library would read OPENAI_API_KEY, and send it to whichever server this is.
        self._key = os.environ[model.api_key_env].strip() if model.api_key_env else None
        self.api = openai.OpenAI(
            base_url=model.url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=float(model.options.get("timeout", 600)),
        )
        self.route = "/chat/completions" if model.kind == "chat" else "/completions"

    def ask(self, body: dict[str, Any]) -> Response:
        """One try at one request. Any thread may call it."""
        try:
            return Response(200, parse_body(self.api.post(self.route, body=body, cast_to=bytes)))
        except openai.APIError as error:
            return as_response(error)

    def owner(self) -> str | None:
        """Who the service's list of models says owns them. That is how vLLM and Ollama give their names."""
        patient = self.api.with_options(timeout=_LISTING_SECONDS, max_retries=2)
        try:
            listing = parse_body(patient.get("/models", cast_to=bytes))
        except openai.APIError:
            return None
        entries = find(listing, "data")
        if not isinstance(entries, list):
            return None
        named = (entry for entry in entries if find(entry, "id") == self._model.model)
        owner = find(next(named, find(entries, 0)), "owned_by")
        return owner if isinstance(owner, str) else None

    def quote(self, words: str) -> str:
        """A service's words, fit to show: some repeat the key that they were sent."""
        if self._key:
            words = words.replace(self._key, "[key]")
        return " ".join(words.split())[:_MESSAGE_CHARS].encode(errors="replace").decode()

    def failure(self, cause: str, mend: str) -> EngineError:
        return EngineError(
            f'The server of model "{self._model.name}" at {self._model.url} failed: {self.quote(cause)}\n{mend}'
        )


def as_response(error: openai.APIError) -> Response:
    if isinstance(error, openai.APIStatusError):
        body = parse_body(error.response.content)
        return Response(error.status_code, body, _retry_after(error.response.headers))
    # Its class is of httpx or of httpx2, depending on the library's version.
    never_arrived = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
    return Response(0, f"{error} {error.__cause__ or ''}", may_be_billed=not never_arrived)


def _retry_after(headers: Any) -> float:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if (stated := float(headers.get(name, ""))) > 0:
                return stated * seconds
    return 0.0
