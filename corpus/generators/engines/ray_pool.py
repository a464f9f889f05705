"""One model on several workers of a Ray cluster. A lost worker is replaced, and its requests run again."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray

from corpus.errors import EngineError
from corpus.generators.engines.engine import Engine
from corpus.progress import Progress
from corpus.recipe import Model
from corpus.recipe.generation import Ray
from corpus.records import Reply, Request

#: Workers that may be lost in a row, with no reply in between, before the build stops.
_LOSSES = 5


class Host:
    """The actor: the same engine that a build without Ray would open."""

    def load(self, open_engine: Callable[[], Engine]) -> tuple[str, str | None, int]:
        self._engine = open_engine()
        return self._engine.name, self._engine.revision, self._engine.capacity

    def exchange(self, requests: list[Request]) -> list[Reply]:
        self._engine.submit(requests)
        return self._engine.collect()


@dataclass
class Worker:
    actor: Any
    call: Any
    loading: bool = True
    holding: dict[str, Request] = field(default_factory=dict)


class RayEngine(Engine):
    def __init__(
        self, model: Model, settings: Ray, open_engine: Callable[[], Engine], progress: Progress
    ) -> None:
        """`open_engine` is called in each worker."""
        super().__init__(model)
        join_cluster(settings)
        self._open_engine = open_engine
        self._progress = progress
        gpus = int(ray.cluster_resources().get("GPU", 0))
        each = int(model.options.get("tensor_parallel_size", 1)) if gpus else 0
        if each > gpus:
            raise EngineError(
                f'Model "{model.name}" needs {each} GPUs and Ray has {gpus}. Lower tensor_parallel_size.'
            )
        self._host: Any = ray.remote(num_cpus=1, num_gpus=each)(Host)
        self._workers = [self._start() for _ in range(settings.workers or (gpus // each if gpus else 1))]
        self._share = self._losses = 0
        while not self._share:
            self._step()

    def _start(self) -> Worker:
        actor = self._host.remote()
        return Worker(actor, actor.load.remote(self._open_engine))

    def collect(self) -> list[Reply]:
        while not (replies := self._step()):
            pass
        return replies

    def _step(self) -> list[Reply]:
        for worker in self._workers:
            if worker.call is None and (worker.holding or self._waiting):
                even = -(-len(self._waiting) // sum(other.call is None for other in self._workers))
                count = min(even, self._share - len(worker.holding))
                batch = self._waiting[:count]
                self._waiting = self._waiting[count:]
                worker.holding |= {request.id: request for request in batch}
                worker.call = worker.actor.exchange.remote(batch)
        busy = {worker.call: index for index, worker in enumerate(self._workers) if worker.call is not None}
        (call,), _ = ray.wait(list(busy))
        try:
            return self._receive(self._workers[busy[call]], ray.get(call))
        except ray.exceptions.RayError as error:
            self._replace(busy[call], error)
            return []

    def _receive(self, worker: Worker, result: Any) -> list[Reply]:
        worker.call = None
        if worker.loading:
            worker.loading = False
            name, self.revision, self._share = result
            self.name = f"{name} on ray"
            self.capacity = self._share * len(self._workers)
            return []
        self._losses = 0
        for reply in result:
            del worker.holding[reply.request_id]
        return list(result)

    def _replace(self, index: int, error: Exception) -> None:
        lost = self._workers[index]
        cause = getattr(error, "cause", None)
        self._losses += 1
        if self._losses > _LOSSES or (cause is not None and lost.loading):
            raise EngineError(
                f'The Ray workers of model "{self.model.name}" failed: {cause or error}'
            ) from error
        self._progress.note(f"A Ray worker was lost. Its {len(lost.holding)} requests will run again.")
        ray.kill(lost.actor)
        self.submit(list(lost.holding.values()))
        self._workers[index] = self._start()

    def close(self) -> None:
        for worker in self._workers:
            ray.kill(worker.actor)


def join_cluster(settings: Ray) -> None:
    """Connect to the cluster at the settings' address, or start one on this machine."""
    if ray.is_initialized():
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if settings.address:
        try:
            ray.init(settings.address, log_to_driver=False)
        except ConnectionError as error:
            raise EngineError(f"Cannot reach Ray at {settings.address}. Check the address.") from error
        return
    _start_on_loopback()


def _start_on_loopback() -> None:
    """Start a cluster of one machine that contacts no other address.

    Ray has no setting for this, so it is the one place that uses Ray's private names. The cluster gets no API
    server: even with reporting off, that process asks the cloud metadata addresses where it runs.
    """
    try:
        from ray._private import ray_constants
        from ray._private.node import Node

        was_enabled = ray_constants.ENABLE_RAY_CLUSTER
        start_api_server = Node.start_api_server
    except (ImportError, AttributeError) as error:
        raise EngineError(
            f"Ray {ray.__version__} cannot be held to loopback. Install the version that the extra "
            '"ray" names, or start a cluster yourself and give its address.'
        ) from error
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False
    Node.start_api_server = lambda *_, **__: None
    try:
        ray.init("local", include_dashboard=False, log_to_driver=False)
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_enabled
        Node.start_api_server = start_api_server
