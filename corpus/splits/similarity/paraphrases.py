"""The optional check for texts that say the same in other words, or in another language."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from corpus.recipe.document import Similarity
from corpus.splits.similarity.search import CROWD
from corpus.splits.similarity.sentence_models import Embedder, load_embedder
from corpus.splits.similarity.shingles import distinct, held, read_bytes, set_of
from corpus.splits.similarity.sketches import Sketches
from corpus.thai.points import Array

_TEXTS_PER_BATCH = 256
_COSINES_AT_ONCE = 1 << 24


@lru_cache(maxsize=1)
def _known_vectors(embedder: Embedder) -> dict[int, Array]:
    """The vectors that a model has given, by the hash of their text. A build asks for the same ones often."""
    return {}


def _vectors(sketches: Sketches, embedder: Embedder) -> Array:
    """By rank."""
    known = _known_vectors(embedder)
    names = [hash(_text(sketches, rank)) for rank in range(len(sketches.sizes))]
    new = list({name: rank for rank, name in enumerate(names) if name not in known}.values())
    for start in range(0, len(new), _TEXTS_PER_BATCH):
        ranks = new[start : start + _TEXTS_PER_BATCH]
        vectors = embedder.text_vectors([_text(sketches, rank) for rank in ranks])
        known.update(zip((names[rank] for rank in ranks), vectors, strict=True))
    return np.array([known[name] for name in names])


def _text(sketches: Sketches, rank: int) -> str:
    return bytes(read_bytes(sketches.texts, rank)).decode()


def find_paraphrases(
    sketches: Sketches, sides: list[tuple[Array, Array]], settings: Similarity
) -> tuple[Array, Array]:
    """Rows like those of `find_links`, and their cosines."""
    assert settings.paraphrase_model
    vectors = _vectors(sketches, load_embedder(settings.paraphrase_model, settings.paraphrase_revision))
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
