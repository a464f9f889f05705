"""The engine for any OpenAI-compatible server."""

import os
import re
from collections.abc import Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Any

import openai

from corpus.errors import EngineError
from corpus.generators.engines.engine import Engine
from corpus.recipe import Model
from corpus.records import Reply, Request

_TOO_LONG = re.compile(
    r"context.(length|window|size)|too long|too large|maximum.{0,30}length|max_model_len", re.I
)
_FILTERED = re.compile(r"content.(filter|policy|management)", re.I)
_MENDS = {
    401: "Check the key in the variable that api_key_env names.",
    403: "Check the key in the variable that api_key_env names.",
    404: "Check url (it usually ends in /v1) and the model's name.",
    400: 'If the server does not know a field, leave it out: options = { omit = ["top_k"] }.',
}


class ServerEngine(Engine):
    name = "server"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.capacity = model.concurrency
        # Without a stated key the client would read OPENAI_API_KEY, and send it to whichever server this is.
        self._key = os.environ[model.api_key_env].strip() if model.api_key_env else None
        # The client retries 429, 5xx and timeouts, with exponential backoff and the server's Retry-After.
        self._client = openai.OpenAI(
            base_url=model.url,
            api_key=self._key or "none",
            max_retries=int(model.options.get("max_retries", 6)),
            timeout=float(model.options.get("timeout", 600)),
        )
        self._done: SimpleQueue[Reply | Exception] = SimpleQueue()
        self._flying = 0
        self._failure: Exception | None = None

    def submit(self, requests: Sequence[Request]) -> None:
        for request in requests if self._failure is None else ():
            self._flying += 1
            # Daemon threads, so that Ctrl-C does not wait for a slow server.
            Thread(target=self._call, args=[request], daemon=True).start()

    def collect(self) -> list[Reply]:
        """After a failure the calls under way still finish and are returned, since they are paid for."""
        replies: list[Reply] = []
        while self._flying and not (replies and self._done.empty()):
            result = self._done.get()
            self._flying -= 1
            if isinstance(result, Reply):
                replies.append(result)
            else:
                self._failure = self._failure or result
        if self._failure and not replies:
            raise EngineError(self._explain(self._failure)) from None
        return replies

    def _call(self, request: Request) -> None:
        try:
            self._done.put(self._ask(request))
        except Exception as error:
            refused = isinstance(error, openai.APIStatusError) and error.status_code in (400, 413, 422)
            if refused and (_TOO_LONG.search(str(error)) or getattr(error, "status_code", 0) == 413):
                self._done.put(Reply(request.id, "", "prompt_too_long"))
            elif refused and _FILTERED.search(str(error)):
                self._done.put(Reply(request.id, "", "content_filter"))
            else:
                self._done.put(error)

    def _ask(self, request: Request) -> Reply:
        body: dict[str, Any] = {**request.sampling, "max_tokens": request.max_tokens, "seed": request.seed}
        if self.model.kind == "chat":
            body["chat_template_kwargs"] = {"enable_thinking": False}
        body = {key: value for key, value in body.items() if key not in self.model.options.get("omit", ())}
        body |= self.model.options.get("extra_body", {})
        answer: Any
        if self.model.kind == "chat":
            messages: Any = request.messages
            answer = self._client.chat.completions.create(
                model=self.model.model, messages=messages, extra_body=body
            )
            text = answer.choices[0].message.content
        else:
            answer = self._client.completions.create(
                model=self.model.model, prompt=request.prompt, extra_body=body
            )
            text = answer.choices[0].text
        return Reply(
            request.id,
            (text or "").encode(errors="replace").decode(),  # JSON can carry half of a surrogate pair
            answer.choices[0].finish_reason or "stop",
            getattr(answer.usage, "prompt_tokens", 0) or 0,
            getattr(answer.usage, "completion_tokens", 0) or 0,
            self.model.revision or answer.model,
        )

    def _explain(self, error: Exception) -> str:
        mend = _MENDS.get(
            getattr(error, "status_code", 0), "Check that the server is up and answers as OpenAI's."
        )
        cause = str(error).replace(self._key, "[key]") if self._key else str(error)
        return f'The server of model "{self.model.name}" at {self.model.url} failed: {cause[:400]}\n{mend}'

    def close(self) -> None:
        self._client.close()
