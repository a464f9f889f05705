"""A detector, or the model that a probe reads with, on the workers of a Ray cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

from corpus.errors import CorpusError, EngineError, require
from corpus.recipe import Ray

#: The most items that a worker is sent at once.
LARGEST_TASK: Final = 256
#: How often a lost worker is started again, and its task with it.
_RESTARTS: Final = 5


class Host:
    """The actor. It opens its model at the first call, so that a restarted one does too."""

    def __init__(self, open_model: Callable[[], Any]) -> None:
        self._open_model = open_model
        self._model = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._model is None:
            self._model = self._open_model()
        return function(self._model, *arguments)


class RayWorkers:
    """One model, opened on each GPU of a cluster, or on each core where it has none."""

    def __init__(self, settings: Ray, open_model: Callable[[], Any]) -> None:
        require("ray", "ray", "Working on a Ray cluster")
        import ray

        from corpus.generators.engines.ray_pool import join_cluster

        join_cluster(settings)
        resources = ray.cluster_resources()
        gpus = int(resources.get("GPU", 0))
        room = gpus or int(resources.get("CPU", 0))
        self.count = settings.workers or room
        if not 0 < self.count <= room:
            raise EngineError(
                f"Ray has room for {room} workers, one on each {'GPU' if gpus else 'core'}. "
                "Ask for fewer, or add machines."
            )
        options = {"num_gpus": 1} if gpus else {"num_cpus": 1}
        host: Any = ray.remote(**options, max_restarts=_RESTARTS, max_task_retries=_RESTARTS)(Host)
        self._actors = [host.remote(open_model) for _ in range(self.count)]

    def ask(self, function: Callable[[Any], Any]) -> Any:
        """`function` of the model, which has to be the same on every worker."""
        import ray

        with _own_errors():
            first, *others = ray.get([actor.call.remote(function) for actor in self._actors])
        if different := [other for other in others if other != first]:
            raise EngineError(
                f"Ray's workers differ, so their results would too: one has {first}, and another "
                f"{different[0]}. Give every machine the same files, packages and kind of device."
            )
        return first

    def share(self, function: Callable[[Any, Any], Any], items: Sequence[Any]) -> list[Any]:
        """`function` of the model and of each run of items, in order."""
        from ray.util import ActorPool

        size = min(-(-len(items) // self.count), LARGEST_TASK)
        tasks = [items[start : start + size] for start in range(0, len(items), size)]
        with _own_errors():
            return list(
                ActorPool(self._actors).map(lambda actor, task: actor.call.remote(function, task), tasks)
            )


@contextmanager
def _own_errors() -> Iterator[None]:
    import ray

    try:
        yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        kind = type(cause) if isinstance(cause, CorpusError) else EngineError
        raise kind(f"On a Ray worker: {cause or error}") from error
