"""Tracing documents against an index: copies first, and then rewordings in what is left."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Final

import numpy as np

from corpus import thai
from corpus.progress import SILENT, Progress
from corpus.sources import NamedText
from corpus.splits.similarity.sentence_models import PairScorer, load_pair_scorer
from corpus.thai.points import Array
from corpus.tracing.confirming import adds_to_its_source, names_its_source
from corpus.tracing.copies import CopySearch, Found
from corpus.tracing.keyed_text import KeyedText
from corpus.tracing.rewordings import Candidate, RewordingSearch
from corpus.tracing.stored_index import Index, place_of
from corpus.tracing.traces import Match, SourceShare, Trace

_REMEMBERED_SOURCES: Final = 256
#: A rewording is reported unless this much of it is already given to a source.
_MOSTLY_TRACED: Final = 0.75


class Tracer:
    """Finds the sources of documents in an index. Use it from one thread at a time.

    Without `reworded` it finds copies alone, and loads no model. With it, the embedding model is loaded when a
    document first needs it. `cross_encoder` names a model that gives a second opinion on doubtful rewordings.
    """

    def __init__(self, index: Index, reworded: bool = True, cross_encoder: str | None = None) -> None:
        texts = index.rows["text"]
        self._read_source = lru_cache(_REMEMBERED_SOURCES)(lambda row: KeyedText(texts[row].as_py()))
        self._names: list[str] = index.rows["name"].to_pylist()
        self._rows_by_place = defaultdict(list)
        for row, place in enumerate(index.rows["place"].to_pylist()):
            self._rows_by_place[place].append(row)
        self._copies = CopySearch(index, self._read_source)
        self._rewordings = RewordingSearch(index, self._read_source) if reworded else None
        self.scorer: PairScorer | None = None
        if reworded and cross_encoder:
            self.scorer = load_pair_scorer(cross_encoder, None)

    def load_models(self) -> None:
        """Load now what `trace` would load on first use."""
        if self._rewordings:
            self._rewordings.embedder.sentence_vectors(["A first sentence."])

    def trace(self, text: str, name: str = "") -> Trace:
        """The sources of a text in any form. A document that is in the index under `name` is not its own source."""
        document = KeyedText(thai.canonical(text))
        excluded = np.array(self._rows_by_place.get(place_of(name), []) if name else [], np.int64)
        found = self._copies.find(document, excluded)
        named = {match.source for match in found if match.kind == "copied"}
        candidates = self._reworded(document, excluded, found, named)
        named |= {candidate.source for candidate in candidates}
        found = [_counted(match, named) for match in found]
        owners = _owners(found, len(document.text))
        for candidate in candidates:
            within = owners[slice(*candidate.span)]
            # A lone sentence resembles its source through the part that is copied.
            is_lone = len(candidate.pairs) == 1 and (within >= 0).any()
            if (within >= 0).mean() < _MOSTLY_TRACED and not is_lone:
                within[within < 0] = len(found)
                found.append(Found("reworded", candidate.source, candidate.span, candidate.source_span))
        sources = self._shares(found, owners)
        matches = [self._match(document, match) for match in sorted(found, key=lambda match: match.span)]
        return Trace(
            name, round(sum((source.share for source in sources), 0.0), 6), tuple(sources), tuple(matches)
        )

    def trace_texts(self, documents: Iterable[NamedText], progress: Progress = SILENT) -> list[Trace]:
        """A trace for each of `documents`, in order. `corpus.sources.read_texts` reads them from any files."""
        waiting = list(documents)
        progress.stage("Tracing", len(waiting))
        traces = []
        for name, text, reason in waiting:
            traces.append(Trace(name, None, reason=reason) if text is None else self.trace(text, name))
            progress.update(len(traces))
        return traces

    def _reworded(
        self, document: KeyedText, excluded: Array, copies: list[Found], named: set[int]
    ) -> list[Candidate]:
        """The candidates that name their source, or that add to a source which is `named` or which they name."""
        if self._rewordings is None:
            return []
        is_traced = _owners([match for match in copies if not match.is_slight], len(document.text)) >= 0
        candidates = self._rewordings.candidates(document, excluded, is_traced)
        naming = []
        for candidate in candidates:
            within = is_traced[slice(*candidate.span)]
            if within.mean() < _MOSTLY_TRACED and names_its_source(
                candidate, len(document.words), self.scorer
            ):
                naming.append(candidate)
                within[:] = True
        sources = named | {candidate.source for candidate in naming}
        further = [one for one in candidates if one.source in sources and adds_to_its_source(one)]
        # One that is in both lists is reported once, since its passage is then traced.
        return naming + further

    def _shares(self, found: list[Found], owners: Array) -> list[SourceShare]:
        characters = np.bincount(owners[owners >= 0], minlength=len(found)).tolist()
        parts: dict[int, dict[str, float]] = defaultdict(lambda: {"copied": 0.0, "reworded": 0.0})
        for match, count in zip(found, characters, strict=True):
            if match.kind != "common":
                parts[match.source][match.kind] += count / len(owners)
        shares = [SourceShare(self._names[row], sum(part.values()), **part) for row, part in parts.items()]
        return sorted(shares, key=lambda source: -source.share)

    def _match(self, document: KeyedText, found: Found) -> Match:
        start, end = found.span
        source_start, source_end = found.source_span
        return Match(
            kind=found.kind,
            source=self._names[found.source],
            start=start,
            end=end,
            text=document.text[start:end],
            source_start=source_start,
            source_end=source_end,
            source_text=self._read_source(found.source).text[source_start:source_end],
            also_in=tuple(self._names[row] for row in found.also_in),
        )


def _owners(found: list[Found], length: int) -> Array:
    """For each character, the place in `found` of the match that it counts for, or -1."""
    owners = np.full(length, -1)
    for place, match in enumerate(found):
        owners[slice(*match.span)] = place
    return owners


def _counted(match: Found, named: set[int]) -> Found:
    """A copy that is too slight to name its source counts once another passage has named it."""
    if match.is_slight and match.source in named:
        return match._replace(kind="copied")
    return match
