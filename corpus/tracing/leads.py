"""Where in the reference a reworded passage may come from.

Embedding a large reference takes hours on a CPU, and a rewording keeps most names, numbers and rare words. So
windows of words are compared by TF-IDF, and only the best are embedded. A translation keeps no words: it is found
by the stored vectors of an index that has them.
"""

from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.preprocessing import normalize

from corpus.thai.points import Array
from corpus.tracing.keyed_text import TERM_COUNT
from corpus.tracing.stored_index import Index

#: Windows start this many words apart, and are twice as long.
_STRIDE: Final = 40
#: A cosine under this is chance, by the number of texts in the reference. A small reference has no crowd to show
#: what is usual for a subject, so the lack of a rival there means less.
_CHANCE_BY_TEXTS: Final = {100: 0.18, 10_000: 0.13}
#: A source is measured against the mean of this many rivals, which are the next closest separate sources.
_RIVALS: Final = 3
#: A source is followed if one of its leads has this margin, or this cosine, as when a class reworded one text.
_LEAST_MARGIN: Final = 1.35
_CLOSE_WORD_COSINE: Final = 0.5
_LEAST_SENTENCE_COSINE: Final = 0.75
_ROWS_AT_ONCE: Final = 64


class Standing(NamedTuple):
    """How close a source's words are to a window of the document, and how close its rivals' are."""

    cosine: float
    rivals: float

    @property
    def margin(self) -> float:
        """Near 1 if other sources resemble the window as much, as they do on a popular subject."""
        return self.cosine / self.rivals

    @property
    def is_notable(self) -> bool:
        return self.margin >= _LEAST_MARGIN or self.cosine >= _CLOSE_WORD_COSINE


class Lead(NamedTuple):
    """A range of the document's words that resembles a range of a source's."""

    source: int
    words: range
    source_words: range
    standing: Standing


class WordSearch:
    def __init__(self, index: Index) -> None:
        rows = index.rows
        lengths = pc.list_value_length(rows["terms"]).to_numpy()
        windows, self._sources, self._starts = _windows(pc.list_flatten(rows["terms"]).to_numpy(), lengths)
        self._groups = index.groups()[self._sources]
        sizes = np.log(list(_CHANCE_BY_TEXTS))
        self._chance = float(np.interp(np.log1p(len(rows)), sizes, list(_CHANCE_BY_TEXTS.values())))
        holders = np.bincount(windows.indices, minlength=TERM_COUNT)
        self._rarity = np.log1p(windows.shape[0] / np.maximum(holders, 1)).astype(np.float32)
        self._by_term = self._weighted(windows).T.tocsr()

    def leads(self, terms: Array, excluded: Array) -> list[Lead]:
        """For each window of the document the most similar window of a source, if that source ever stands out."""
        windows, _, starts = _windows(terms, np.array([len(terms)]))
        windows = self._weighted(windows)
        is_excluded = np.isin(self._sources, excluded)
        leads = []
        for row, start in enumerate(starts.tolist()):
            cosines = (windows[[row]] @ self._by_term).toarray()[0]
            cosines[is_excluded] = 0
            if cosines.max(initial=0) > self._chance:
                leads.append(self._best(cosines, start))
        followed = {lead.source for lead in leads if lead.standing.is_notable}
        return [lead for lead in leads if lead.source in followed]

    def _best(self, cosines: Array, start: int) -> Lead:
        close = np.flatnonzero(cosines > self._chance)
        close = close[np.argsort(-cosines[close], kind="stable")]
        best, *rivals = close[np.sort(np.unique(self._groups[close], return_index=True)[1])][: 1 + _RIVALS]
        rival_cosines = np.full(_RIVALS, self._chance)
        rival_cosines[: len(rivals)] = cosines[rivals]
        first = int(self._starts[best])
        return Lead(
            source=int(self._sources[best]),
            words=range(start, start + 2 * _STRIDE),
            source_words=range(first, first + 2 * _STRIDE),
            standing=Standing(float(cosines[best]), float(rival_cosines.mean())),
        )

    def _weighted(self, windows: sparse.csr_array) -> sparse.csr_array:
        windows.data = self._rarity[windows.indices]
        return normalize(windows, copy=False) if windows.shape[0] else windows


def _windows(terms: Array, lengths: Array) -> tuple[sparse.csr_array, Array, Array]:
    """The terms that each window of these texts has, its text, and its first word there."""
    counts = np.maximum(-(-lengths // _STRIDE) - 1, 1)
    first_windows = np.cumsum(counts) - counts
    owners = np.repeat(np.arange(len(lengths)), lengths)
    blocks = (np.arange(len(terms)) - (np.cumsum(lengths) - lengths)[owners]) // _STRIDE
    # A block of words is the first half of one window, and the second half of the one before.
    own = first_windows[owners] + np.minimum(blocks, counts[owners] - 1)
    earlier = first_windows[owners] + np.maximum(blocks - 1, 0)
    places = (np.concatenate((own, earlier)).astype(np.int32), np.tile(terms, 2))
    windows = sparse.csr_array((np.ones(2 * len(terms), np.float32), places), (counts.sum(), TERM_COUNT))
    texts = np.repeat(np.arange(len(lengths)), counts)
    return windows, texts, (np.arange(len(texts)) - first_windows[texts]) * _STRIDE


class SentenceSearch:
    """A search of every sentence's stored vector."""

    def __init__(self, rows: pa.Table, width: int) -> None:
        stored = [np.frombuffer(vectors, np.float16) for vectors in rows["vectors"].to_pylist()]
        counts = [len(vectors) // width for vectors in stored]
        self._vectors = np.concatenate([np.empty(0), *stored], dtype=np.float32).reshape(-1, width)
        self._sources = np.repeat(np.arange(len(rows)), counts)

    def vectors_of(self, source: int) -> Array:
        first, last = self._sources.searchsorted([source, source + 1])
        return self._vectors[first:last]

    def sources(self, vectors: Array, excluded: Array) -> list[int]:
        """The sources that have the nearest sentence to one of these, if it is near."""
        is_excluded = np.isin(self._sources, excluded)
        found: list[int] = []
        for start in range(0, len(vectors) if len(self._vectors) else 0, _ROWS_AT_ONCE):
            cosines = vectors[start : start + _ROWS_AT_ONCE] @ self._vectors.T
            cosines[:, is_excluded] = 0
            nearest = cosines.argmax(axis=1)[cosines.max(axis=1) >= _LEAST_SENTENCE_COSINE]
            found += self._sources[nearest].tolist()
        return sorted(set(found))
