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
from corpus.tracing.confirming import CROSS_ENCODER, is_reworded
from corpus.tracing.copies import CopySearch, Found
from corpus.tracing.keyed_text import KeyedText
from corpus.tracing.rewordings import RewordingSearch
from corpus.tracing.stored_index import Index, place_of
from corpus.tracing.traces import Match, SourceShare, Trace

_REMEMBERED_SOURCES: Final = 256
#: A rewording is reported unless this much of it is already given to a source.
_MOSTLY_TRACED: Final = 0.75


class Tracer:
    """Finds the sources of documents in an index. Use it from one thread at a time.

    Without `reworded` it finds copies alone, and loads no model. Without `cross_encoder`, a rewording is judged by
    its embeddings alone.
    """

    def __init__(
        self, index: Index, reworded: bool = True, cross_encoder: str | None = CROSS_ENCODER
    ) -> None:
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

    def trace(self, text: str, name: str = "") -> Trace:
        """The sources of a text in any form. A document that is in the index under `name` is not its own source."""
        document = KeyedText(thai.canonical(text))
        excluded = np.array(self._rows_by_place.get(place_of(name), []) if name else [], np.int64)
        found = self._copies.find(document, excluded)
        # For each character, the place in `found` of the match that it counts for.
        owners = np.full(len(document.text), -1)
        for place, match in enumerate(found):
            owners[slice(*match.span)] = place
        if self._rewordings:
            for candidate in self._rewordings.candidates(document, excluded, owners >= 0):
                within = owners[slice(*candidate.span)]
                if (within >= 0).mean() >= _MOSTLY_TRACED:
                    continue
                is_named = any(one.source == candidate.source and one.kind != "common" for one in found)
                if is_named and len(candidate.pairs) == 1 and (within >= 0).any():
                    continue  # a lone sentence resembles its source through the part that is copied
                if is_reworded(candidate, len(document.words), is_named, self.scorer):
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
