"""Passages that a document shares with a source letter for letter, but for disguises and changed words."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.ndimage import maximum_filter1d

from corpus.thai.points import Array, Span
from corpus.tracing.keyed_text import SHINGLE, KeyedText
from corpus.tracing.stored_index import Index
from corpus.tracing.stretches import Stretch, look_up, shared_stretches
from corpus.tracing.traces import MatchKind

#: A letter that two separate sources hold counts a half, and so on. A passage that adds up to less than this is
#: common wording, unless it runs to _LONGEST_COMMON letters.
_LEAST_EVIDENCE: Final = 75
_LONGEST_COMMON: Final = 300
_QUOTATION: Final = re.compile(r'(?<!\w)"\s?[^"\s][^"]{0,600}"')
#: A source is read if this many of its fingerprints lie within this many letters of the document.
_NEARBY_HITS: Final = 3
_NEARBY_LETTERS: Final = 100
#: The holders of one fingerprint that are looked at, the earliest first.
_MOST_HOLDERS: Final = 64
_MOSTLY: Final = 0.7


class Found(NamedTuple):
    """A match, with sources as rows of the index."""

    kind: MatchKind
    source: int
    span: Span
    source_span: Span
    also_in: tuple[int, ...] = ()


class _Hits(NamedTuple):
    """Each letter of the document at which a source's fingerprint starts, sorted by source and then by letter."""

    sources: Array
    letters: Array


class CopySearch:
    def __init__(self, index: Index, read_source: Callable[[int], KeyedText]) -> None:
        rows = index.rows
        fingerprints = pc.list_flatten(rows["fingerprints"]).to_numpy()
        counts = pc.list_value_length(rows["fingerprints"]).to_numpy()
        holders = np.repeat(np.arange(len(rows), dtype=np.uint64), counts)
        postings = np.sort(fingerprints.astype(np.uint64) << np.uint64(32) | holders)
        self._fingerprints = (postings >> np.uint64(32)).astype(np.uint32)
        self._holders = postings.astype(np.uint32)
        self._groups = index.groups()
        self._read_source = read_source

    def find(self, document: KeyedText, excluded: Array) -> list[Found]:
        """Passages that do not overlap. Each goes to the source that shares most with the document."""
        hits = self._hits(document, excluded)
        rarity = self._rarity(hits, len(document.key))
        taken = np.zeros(len(document.key), np.bool_)
        found = []
        for source in _candidates(hits):
            first, last = hits.sources.searchsorted([source, source + 1])
            letters = hits.letters[first:last]
            if not _are_nearby(letters[~taken[letters]]).any():
                continue
            text = self._read_source(source)
            for stretch in shared_stretches(document, text, taken):
                span = document.word_span(stretch.start, stretch.end)
                source_span = text.word_span(stretch.source_start, stretch.source_end)
                # Two texts that both put a passage in quotation marks have it from a third.
                is_common = _is_quoted(document.text, span) and _is_quoted(text.text, source_span)
                is_common |= bool(rarity[stretch.letters].sum() < _LEAST_EVIDENCE)
                kind: MatchKind = (
                    "common" if is_common and len(stretch.letters) < _LONGEST_COMMON else "copied"
                )
                found.append(Found(kind, source, span, source_span, _others(hits, source, stretch)))
                taken[stretch.start : stretch.end] = True
        return found

    def _hits(self, document: KeyedText, excluded: Array) -> _Hits:
        letters, places = look_up(document.shingles, self._fingerprints, _MOST_HOLDERS)
        sources = self._holders[places].astype(np.int64)
        order = np.argsort(sources, kind="stable")
        order = order[~np.isin(sources[order], excluded)]
        return _Hits(sources[order], letters[order])

    def _rarity(self, hits: _Hits, length: int) -> Array:
        """For each letter, one over the number of groups that hold a fingerprint with it."""
        pairs = np.unique(hits.letters << 32 | self._groups[hits.sources])
        holders = np.bincount(pairs >> 32, minlength=length).clip(min=1)
        return np.asarray(1 / maximum_filter1d(holders, SHINGLE, origin=(SHINGLE - 1) // 2))


def _are_nearby(places: Array) -> Array:
    """Which of these sorted places are among _NEARBY_HITS that lie within _NEARBY_LETTERS."""
    firsts = np.flatnonzero(places[_NEARBY_HITS - 1 :] - places[: 1 - _NEARBY_HITS] <= _NEARBY_LETTERS)
    is_nearby = np.zeros(len(places), np.bool_)
    is_nearby[firsts[:, None] + np.arange(_NEARBY_HITS)] = True
    return is_nearby


def _candidates(hits: _Hits) -> list[int]:
    """The sources that are worth reading, those with most in common first."""
    is_nearby = _are_nearby(hits.sources << 32 | hits.letters)
    sources, counts = np.unique(hits.sources[is_nearby], return_counts=True)
    return list(map(int, sources[np.argsort(-counts, kind="stable")]))


def _is_quoted(text: str, span: Span) -> bool:
    """Whether most of the span is in quotation marks."""
    start, end = span
    overlaps = (
        min(end, quotation.end()) - max(start, quotation.start()) for quotation in _QUOTATION.finditer(text)
    )
    return sum(overlap for overlap in overlaps if overlap > 0) > _MOSTLY * (end - start)


def _others(hits: _Hits, source: int, stretch: Stretch) -> tuple[int, ...]:
    inside = hits.sources[(hits.letters >= stretch.start) & (hits.letters < stretch.end)]
    sources, counts = np.unique(inside, return_counts=True)
    is_holder = counts >= _MOSTLY * np.count_nonzero(inside == source)
    return tuple(map(int, sources[is_holder & (sources != source)]))
