"""What the service refuses, and how it says so."""

from dataclasses import dataclass
from typing import Final

KEY_VARIABLE: Final = "CORPUS_SERVICE_KEY"
#: The longest text, about 30,000 words, and the most texts or files in one request.
TEXT_CHARACTERS: Final = 200_000
BATCH_TEXTS: Final = 64


@dataclass(frozen=True)
class Limits:
    #: The size of one request.
    megabytes: float = 10
    #: The requests that may be in hand at once.
    concurrency: int = 64
    #: The time from a request's first byte to its answer.
    seconds: float = 60


class RefusalError(Exception):
    """A request that gets no answer, with its HTTP status. The message never quotes a text."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
