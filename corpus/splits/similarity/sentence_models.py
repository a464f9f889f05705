"""Sentence-embedding models and cross-encoders, run by sentence-transformers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final

import numpy as np

from corpus.errors import InputError
from corpus.pretrained import Pretrained, locate, quiet
from corpus.thai.points import Array

#: Sentence models are trained on about this many tokens, whatever their position tables allow.
_WINDOW: Final = 128
#: On a CPU, larger batches only add padding.
_CPU_BATCH: Final = 16
_GPU_BATCH: Final = 256


class Embedder:
    """Turns texts into unit vectors, whose dot products are cosines."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        from sentence_transformers import SentenceTransformer

        self.source, self._model = _load(SentenceTransformer, name, revision)

    def sentence_vectors(self, sentences: Sequence[str]) -> Array:
        """A vector for each text of a sentence or two. The end of a longer one is not read."""
        return self._encode(sentences, normalize=True)

    def text_vectors(self, texts: Sequence[str]) -> Array:
        """A vector for each text of any length: the mean of its windows, weighted by their tokens."""
        encoded = self._model.tokenizer(
            list(texts),
            add_special_tokens=False,
            truncation=True,
            max_length=_WINDOW - 2,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        owners = encoded["overflow_to_sample_mapping"]
        windows = []
        weights = []
        for owner, offsets in zip(owners, encoded["offset_mapping"], strict=True):
            windows.append(texts[owner][offsets[0][0] : offsets[-1][1]] if offsets else "")
            weights.append(len(offsets) + 2)
        vectors = self._encode(windows, normalize=False)
        sums = np.zeros((len(texts), vectors.shape[1]), np.float32)
        np.add.at(sums, owners, vectors * np.array(weights, np.float32)[:, None])
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def _encode(self, texts: Sequence[str], normalize: bool) -> Array:
        vectors = self._model.encode(
            list(texts),
            batch_size=_batch(self._model),
            normalize_embeddings=normalize,
            show_progress_bar=False,
        )
        return np.asarray(vectors, np.float32)


class PairScorer:
    """A cross-encoder, which reads two texts together and says from 0 to 1 how alike their meaning is."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        from sentence_transformers import CrossEncoder

        self.source, self._model = _load(CrossEncoder, name, revision)

    def scores(self, pairs: Sequence[tuple[str, str]]) -> Array:
        import torch

        found = self._model.predict(
            list(pairs),
            batch_size=_batch(self._model),
            activation_fn=torch.nn.Sigmoid(),
            show_progress_bar=False,
        )
        if np.ndim(found) != 1:
            raise InputError(
                f"{self.source.name} gives several scores for a pair. Name a model that gives one."
            )
        return np.asarray(found, np.float32)


load_embedder = lru_cache(maxsize=1)(Embedder)
load_pair_scorer = lru_cache(maxsize=1)(PairScorer)


def _load(kind: Any, name: str, revision: str | None) -> tuple[Pretrained, Any]:
    import torch

    try:
        source = locate(name, revision)
        source.config()
        with quiet():
            model = kind(source.name, revision=source.commit, model_kwargs={"dtype": torch.float32})
    except (InputError, OSError, ValueError) as error:
        raise InputError(f"The paraphrase model did not load. {error}") from error
    return source, model


def _batch(model: Any) -> int:
    return _CPU_BATCH if model.device.type == "cpu" else _GPU_BATCH
