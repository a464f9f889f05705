"""A frozen model's pooled states, kept on disk so that no text is read twice."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, Final

import numpy as np
import torch

from corpus.columns import Integers
from corpus.errors import EngineError, StorageError
from corpus.models.cache_home import cache_folder
from corpus.models.detectors.frozen_base import STATISTICS, FrozenBase, Reading
from corpus.models.detectors.network import best_device, inference_dtype
from corpus.models.ray_workers import RayWorkers
from corpus.recipe import Ray
from corpus.records import digest

FORMAT_VERSION: Final = 1


class StateCache:
    """States by a text's tokens and by layer. The model is loaded when a text is first missing."""

    def __init__(self, reading: Reading, ray: Ray | None = None, dtype: torch.dtype | None = None) -> None:
        """`dtype` replaces the precision in which detectors answer. Ray's workers take no other."""
        self.reading = reading
        self.dtype = dtype or inference_dtype(best_device())
        self._workers = _workers_like_this_machine(reading, ray) if ray else None
        self.worker_count = self._workers.count if self._workers else 1
        settings = reading.model_dump(exclude={"format_version", "base", "layers"})
        name = digest(FORMAT_VERSION, settings, str(self.dtype))
        self.path = cache_folder() / "states" / f"{name}.sqlite"

    @cached_property
    def base(self) -> FrozenBase:
        return FrozenBase(self.reading, best_device(), self.dtype)

    def _read(self, texts: Sequence[Integers]) -> np.ndarray[Any, Any]:
        if self._workers:
            return np.concatenate(self._workers.share(FrozenBase.states, texts))
        return self.base.states(texts)

    def states(self, texts: Sequence[Integers], keep: bool = True) -> np.ndarray[Any, Any]:
        """As `FrozenBase.states`. With `keep`, what it computes is on disk before it returns."""
        if not keep and not self.path.exists():
            return self._read(texts)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as store:
                return self._states(store, texts, keep)
        except sqlite3.DatabaseError as error:
            raise StorageError(
                f"Cannot use the cache {self.path}: {error}. Free some space, or remove that file."
            ) from error

    def _states(
        self, store: sqlite3.Connection, texts: Sequence[Integers], keep: bool
    ) -> np.ndarray[Any, Any]:
        store.execute("CREATE TABLE IF NOT EXISTS states (text, layer, vector, PRIMARY KEY (text, layer))")
        layers = self.reading.layers
        keys = [hashlib.sha256(ids.tobytes()).digest() for ids in texts]
        query = "SELECT layer, vector FROM states WHERE text = ?"
        known = {key: dict(store.execute(query, [key])) for key in keys}
        missing = {key: ids for key, ids in zip(keys, texts, strict=True) if set(layers) - set(known[key])}
        if missing:
            for key, found in zip(missing, self._read(list(missing.values())), strict=True):
                known[key] = {layer: row.tobytes() for layer, row in zip(layers, found, strict=True)}
        if missing and keep:
            rows = [(key, layer, known[key][layer]) for key in missing for layer in layers]
            with store:
                store.executemany("INSERT OR REPLACE INTO states VALUES (?, ?, ?)", rows)
        joined = bytearray().join(known[key][layer] for key in keys for layer in layers)
        return np.frombuffer(joined, np.float32).reshape(len(keys), len(layers), STATISTICS, -1)


def _open_on_worker(reading: Reading) -> FrozenBase:
    device = best_device()
    return FrozenBase(reading, device, inference_dtype(device))


def _workers_like_this_machine(reading: Reading, ray: Ray) -> RayWorkers:
    """States are cached and calibrated under this machine's precision, so the workers must share it."""
    workers = RayWorkers(ray, partial(_open_on_worker, reading))
    theirs = workers.ask(attrgetter("model.dtype"))
    ours = inference_dtype(best_device())
    if theirs != ours:
        raise EngineError(
            f"Ray's workers compute in {theirs}, and this machine in {ours}. Start training on one of them."
        )
    return workers
