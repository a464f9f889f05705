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

#: A passage's evidence is its letters, of which one that another source holds too counts a half, and so on.
#: With less than this it is common wording, unless it runs to _LONGEST_COMMON letters.
_LEAST_EVIDENCE: Final = 60
_LONGEST_COMMON: Final = 450
#: Two writers on one subject may both have a sentence from their reading. Between them, one passage or all
#: together need this much, and a letter is discounted for holders this far to either side.
_EVIDENCE_OF_ONE: Final = 100
_EVIDENCE_OF_ALL: Final = 250
_SUBJECT_REACH: Final = 16
#: Shingles this close to a passage are part of it, and say nothing of the texts' subjects.
_PASSAGE_MARGIN: Final = 60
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
    #: It is `common` only because it is too slight to name its source alone.
    is_slight: bool = False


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
        taken = np.zeros(len(document.key), np.bool_)
        found = []
        for source in _candidates(hits):
            first, last = hits.sources.searchsorted([source, source + 1])
            letters = hits.letters[first:last]
            if not _are_nearby(letters[~taken[letters]]).any():
                continue
            stretches = shared_stretches(document, self._read_source(source), taken)
            if stretches:
                found += self._weighed(document, source, stretches, hits)
            for stretch in stretches:
                taken[stretch.start : stretch.end] = True
        return found

    def _hits(self, document: KeyedText, excluded: Array) -> _Hits:
        """Those that lie near others of their source. A lone one is a stock phrase."""
        letters, places = look_up(document.shingles, self._fingerprints, _MOST_HOLDERS)
        sources = self._holders[places].astype(np.int64)
        order = np.argsort(sources, kind="stable")
        order = order[~np.isin(sources[order], excluded)]
        order = order[_are_nearby(sources[order] << 32 | letters[order])]
        return _Hits(sources[order], letters[order])

    def _weighed(
        self, document: KeyedText, source: int, stretches: list[Stretch], hits: _Hits
    ) -> list[Found]:
        """The stretches that one source shares with the document, each as copied or as common."""
        text = self._read_source(source)
        found = []
        weights = []
        for stretch in stretches:
            span = document.word_span(stretch.start, stretch.end)
            source_span = text.word_span(stretch.source_start, stretch.source_end)
            match = Found("copied", source, span, source_span, _others(hits, source, stretch))
            quoting = _is_quoted(document.text, span) + _is_quoted(text.text, source_span)
            if len(stretch.letters) >= _LONGEST_COMMON:
                weights.append(float(len(stretch.letters)))
            elif quoting == 2 or self._evidence(hits, source, stretch, SHINGLE // 2) < _LEAST_EVIDENCE:
                # Two texts that both put a passage in quotation marks have it from a third.
                match = match._replace(kind="common")
            else:
                weights.append(self._evidence(hits, source, stretch, _SUBJECT_REACH) / (1 + quoting))
            found.append(match)
        is_enough = max(weights, default=0) >= _EVIDENCE_OF_ONE or sum(weights) >= _EVIDENCE_OF_ALL
        if is_enough or not _have_one_subject(document, text, stretches):
            return found
        return [match._replace(kind="common", is_slight=match.kind == "copied") for match in found]

    def _evidence(self, hits: _Hits, source: int, stretch: Stretch, reach: int) -> float:
        """The stretch's letters, each divided by the groups that hold a fingerprint within `reach` of it."""
        first = stretch.start - SHINGLE - reach
        length = stretch.end + reach - first
        middles = hits.letters + SHINGLE // 2 - first
        groups = self._groups[hits.sources]
        is_other = (middles >= 0) & (middles < length) & (groups != self._groups[source])
        pairs = np.unique(middles[is_other] << 32 | groups[is_other])
        others = maximum_filter1d(np.bincount(pairs >> 32, minlength=length), 2 * reach)
        return float(np.sum(1 / (1 + others[np.array(stretch.letters) - first])))


def _have_one_subject(document: KeyedText, source: KeyedText, stretches: list[Stretch]) -> bool:
    """Whether they share a shingle away from these stretches, as texts on different subjects seldom do."""
    is_shared = np.isin(document.shingles, source.shingles)
    for stretch in stretches:
        is_shared[max(stretch.start - _PASSAGE_MARGIN, 0) : stretch.end + _PASSAGE_MARGIN] = False
    return bool(is_shared.any())


def _are_nearby(places: Array) -> Array:
    """Which of these sorted places are among _NEARBY_HITS that lie within _NEARBY_LETTERS."""
    firsts = np.flatnonzero(places[_NEARBY_HITS - 1 :] - places[: 1 - _NEARBY_HITS] <= _NEARBY_LETTERS)
    is_nearby = np.zeros(len(places), np.bool_)
    is_nearby[firsts[:, None] + np.arange(_NEARBY_HITS)] = True
    return is_nearby


def _candidates(hits: _Hits) -> list[int]:
    """The sources that are worth reading, those with most in common first."""
    sources, counts = np.unique(hits.sources, return_counts=True)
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
