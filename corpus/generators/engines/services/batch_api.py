"""The calls of OpenAI's Batch API."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai
from pydantic_core import to_json

from corpus.generators.engines.services.client import Client, as_response
from corpus.generators.engines.services.responses import Response, describe, find, parse_body
from corpus.generators.engines.soundness import as_count

_ENDINGS = ("completed", "expired", "cancelled", "failed")
#: Tries of a step that can safely be repeated.
_RETRIES = 10
#: How far the service's clock may be behind ours.
_CLOCK_SECONDS = 86_400


class BatchApi:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._api = client.api.with_options(max_retries=_RETRIES)
        self._endpoint: Any = f"/v1{client.route}"

    def line(self, request_id: str, body: dict[str, Any]) -> bytes:
        """One request, as a line of an input file."""
        return (
            to_json({"custom_id": request_id, "method": "POST", "url": self._endpoint, "body": body}) + b"\n"
        )

    def upload(self, lines: bytes) -> str:
        """Store an input file, which costs nothing. Returns its id."""
        with self._explained("If it has no Batch API like OpenAI's, remove batch from the model."):
            return self._api.files.create(file=("requests.jsonl", lines), purpose="batch").id

    def create(self, file: str) -> str | Response:
        """Start a batch. Returns its id, or the response that came instead. It is never repeated unseen."""
        try:
            return self._client.api.batches.create(
                input_file_id=file, endpoint=self._endpoint, completion_window="24h"
            ).id
        except openai.APIError as error:
            return as_response(error)

    def made_from(self, file: str, since: float) -> str | None:
        """The id of the batch that has this input file, if there is one. The list runs from new to old."""
        with self._explained():
            for batch in self._api.batches.list(limit=100):
                if batch.input_file_id == file:
                    return batch.id
                if batch.created_at < since - _CLOCK_SECONDS:
                    break
        return None

    def wait(self, batch_id: str, longest_pause: float) -> Any:
        """The batch's state once it has ended."""
        pause = longest_pause / 64
        while True:
            with self._explained():
                batch = self._api.batches.retrieve(batch_id)
            if batch.status in _ENDINGS:
                return batch
            time.sleep(pause)
            pause = min(2 * pause, longest_pause)

    def results(self, batch: Any) -> dict[str, Response]:
        """By request id, the response to each request that was run."""
        results = {}
        for file in filter(None, (batch.error_file_id, batch.output_file_id)):
            for line in self._download(file).splitlines():
                entry = parse_body(line)
                if status := as_count(find(entry, "response", "status_code")):
                    results[str(find(entry, "custom_id"))] = Response(status, find(entry, "response", "body"))
        return results

    def _download(self, file: str) -> bytes:
        with self._explained():
            try:
                return self._api.files.content(file).content
            except openai.NotFoundError:  # services delete results after some weeks
                return b""

    @contextmanager
    def _explained(
        self, mend: str = "The batch goes on there. Build again, with the same key."
    ) -> Iterator[None]:
        try:
            yield
        except openai.APIError as error:
            raise self._client.failure(describe(as_response(error)), mend) from None
