"""The interface of an engine."""

from collections.abc import Sequence

from corpus.errors import EngineError, InputError
from corpus.pretrained import Pretrained, locate
from corpus.recipe import Model
from corpus.records import Reply, Request


class Engine:
    """One loaded model.

    An engine that works in batches overrides `generate`. One that takes new requests while others are
    under way overrides `submit` and `collect`. A failure that is not one request's own is an EngineError.
    """

    name = "custom"
    #: How many requests may be in flight, and so the most that a killed build repeats.
    capacity = 64
    #: The exact version of the weights, where it is known.
    revision: str | None = None

    def __init__(self, model: Model) -> None:
        self.model = model
        self._waiting: list[Request] = []

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        """One reply for each request, in any order."""
        raise NotImplementedError

    def submit(self, requests: Sequence[Request]) -> None:
        self._waiting += requests

    def collect(self) -> list[Reply]:
        """Wait for some of the submitted requests, and return their replies."""
        batch = self._waiting
        self._waiting = []
        return self.generate(batch)

    def wind_down(self) -> list[Reply]:
        """The build is stopping. Send nothing more, and return the replies that are paid for all the same."""
        return []

    def close(self) -> None:
        """Release the model."""


def locate_weights(model: Model) -> Pretrained:
    """The exact files of a model that runs here."""
    try:
        return locate(model.model, model.revision)
    except InputError as error:
        raise EngineError(f'Cannot fetch "{model.model}" for model "{model.name}". {error}') from error


def without_system_role(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """The conversation for a model that has no system role: that prompt opens the first message."""
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
