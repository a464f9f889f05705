"""The optional check for texts that say the same in other words, or in another language."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from corpus.errors import InputError
from corpus.pretrained import locate
from corpus.recipe.document import Similarity
from corpus.splits.similarity.search import CROWD
from corpus.splits.similarity.shingles import distinct, held, read_bytes, set_of
from corpus.splits.similarity.sketches import Sketches
from corpus.thai.points import Array

#: Sentence models are trained on about this many tokens, whatever their position tables allow.
_WINDOW = 128
_TEXTS_PER_BATCH = 256
_WINDOWS_PER_BATCH = 32
_COSINES_AT_ONCE = 1 << 24


class Embedder:
    """Unit vectors for texts: the mean token of all their windows. A build asks often, so they are kept."""

    def __init__(self, name: str, revision: str | None) -> None:
        import torch
        from transformers import AutoModel, AutoTokenizer

        try:
            source = locate(name, revision)
            self._tokenizer = source.load(AutoTokenizer)
            model = source.load(AutoModel, dtype=torch.float32)
        except InputError as error:
            raise InputError(f"The paraphrase model did not load. {error}") from error
        self._model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self._vectors: dict[int, Array] = {}

    def vectors(self, sketches: Sketches) -> Array:
        """By rank."""
        names = [hash(_text(sketches, rank)) for rank in range(len(sketches.sizes))]
        new = list({name: rank for rank, name in enumerate(names) if name not in self._vectors}.values())
        for start in range(0, len(new), _TEXTS_PER_BATCH):
            ranks = new[start : start + _TEXTS_PER_BATCH]
            vectors = self._embed([_text(sketches, rank) for rank in ranks])
            self._vectors.update(zip((names[rank] for rank in ranks), vectors, strict=True))
        return np.array([self._vectors[name] for name in names])

    def _embed(self, texts: list[str]) -> Array:
        import torch

        encoded = self._tokenizer(texts, truncation=True, max_length=_WINDOW, return_overflowing_tokens=True)
        windows = encoded["input_ids"]
        owners = np.array(encoded["overflow_to_sample_mapping"])
        sums = np.zeros((len(texts), self._model.config.hidden_size), np.float32)
        by_length = np.argsort(list(map(len, windows)), kind="stable")
        for start in range(0, len(windows), _WINDOWS_PER_BATCH):
            chosen = by_length[start : start + _WINDOWS_PER_BATCH]
            batch = self._tokenizer.pad({"input_ids": [windows[at] for at in chosen]}, return_tensors="pt")
            with torch.inference_mode():
                tokens = self._model(**batch.to(self._model.device)).last_hidden_state
                summed = (tokens * batch["attention_mask"].unsqueeze(-1)).sum(1)
            np.add.at(sums, owners[chosen], summed.cpu().numpy())
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


load_embedder = lru_cache(maxsize=1)(Embedder)


def _text(sketches: Sketches, rank: int) -> str:
    return bytes(read_bytes(sketches.texts, rank)).decode()


def find_paraphrases(
    sketches: Sketches, sides: list[tuple[Array, Array]], settings: Similarity
) -> tuple[Array, Array]:
    """Rows like those of `find_links`, and their cosines."""
    assert settings.paraphrase_model
    vectors = load_embedder(settings.paraphrase_model, settings.paraphrase_revision).vectors(sketches)
    labels = np.arange(len(vectors))
    links = []
    cosines = []
    # Like the search by wording, this leaves a text shorter than a shingle to its exact copies.
    sides = [
        (first[sketches.sizes[first] > 0], second[sketches.sizes[second] > 0]) for first, second in sides
    ]
    for later, earlier in _neighbours(vectors, sides, settings.paraphrase_cosine):
        if len(earlier) > CROWD:
            earlier = earlier[np.unique(labels[earlier], return_index=True)[1]]
        labels[np.isin(labels, labels[earlier])] = labels[later]
        own = distinct(sketches.texts.hashes(later))
        members = set_of(own)
        for rank in earlier.tolist():
            other = distinct(sketches.texts.hashes(rank))
            links.append((rank, later, len(other), len(own), held(members, other).sum()))
            cosines.append(min(vectors[rank] @ vectors[later], 1))
    return np.array(links, np.int64).reshape(-1, 5), np.array(cosines, np.float64)


def _neighbours(
    vectors: Array, sides: list[tuple[Array, Array]], least: float
) -> Iterator[tuple[int, Array]]:
    """Each rank of a side's second part that is close to earlier ranks of its first, and those."""
    for first, second in sides:
        if not len(first):
            continue
        known = vectors[first]
        step = _COSINES_AT_ONCE // len(first) + 1
        for start in range(0, len(second), step):
            block = second[start : start + step]
            before = first[first < block[-1]]
            close = (vectors[block] @ known[: len(before)].T >= least) & (before < block[:, None])
            for at in np.flatnonzero(close.any(axis=1)):
                yield int(block[at]), before[close[at]]
