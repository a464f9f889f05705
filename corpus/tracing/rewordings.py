"""Passages that say what a source says in other words, as far as embeddings can tell."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from corpus import thai
from corpus.splits.similarity.sentence_models import Embedder, load_embedder
from corpus.thai.points import Array, Span
from corpus.tracing.alignment_by_meaning import Link, Sentences, align
from corpus.tracing.keyed_text import KeyedText
from corpus.tracing.leads import Lead, SentenceSearch, Standing, WordSearch
from corpus.tracing.stored_index import EMBEDDING_MODEL, Index

#: A sentence of which more is copied is not searched for again.
_MOSTLY_COPIED: Final = 0.6
_REMEMBERED_VECTORS: Final = 20_000


class Candidate(NamedTuple):
    """A run of sentences that resembles one in a source."""

    source: int
    span: Span
    source_span: Span
    words: int
    #: The mean over its links, by words.
    cosine: float
    #: How fully the source's sentences there are matched: the mean of each one's best cosine, by words.
    source_cosine: float
    #: That of its best lead. A translation has none, since it shares no words with its source.
    standing: Standing | None
    #: The two sides of each link, the weightiest first.
    pairs: list[tuple[str, str]]

    @property
    def languages(self) -> set[str]:
        """Those of its two sides. Thai with English in it counts as Thai."""
        sides = zip(*self.pairs, strict=True)
        return {thai.language(" ".join(side)).removesuffix("-en") for side in sides}


class RewordingSearch:
    def __init__(self, index: Index, read_source: Callable[[int], KeyedText]) -> None:
        self._manifest = index.manifest
        self._read_source = read_source
        self._words = WordSearch(index)
        self._stored = None
        if index.manifest.embedding_model:
            self._stored = SentenceSearch(index.rows, self.embedder.sentence_vectors([""]).shape[1])
        #: Vectors by the hash of their sentence, since a class's essays lead to the same few sources.
        self._remembered: dict[int, Array] = {}

    @cached_property
    def embedder(self) -> Embedder:
        """It is loaded on first use, since most documents have no lead to follow."""
        return self._manifest.embedder() or load_embedder(EMBEDDING_MODEL, None)

    def candidates(self, document: KeyedText, excluded: Array, copied: Array) -> list[Candidate]:
        """What may be reworded, the best first. `copied` marks the characters that are accounted for."""
        copied_parts = np.array([copied[start:end].mean() for start, end in document.sentences])
        is_open = copied_parts <= _MOSTLY_COPIED
        if not is_open.any():
            return []
        leads: dict[int, list[Lead]] = defaultdict(list)
        for lead in self._words.leads(document.terms(), excluded):
            leads[lead.source].append(lead)
        found = []
        for source, source_leads in leads.items():
            found += self._led_to(document, is_open, source, source_leads)
        if self._stored:
            found += self._translated(document, is_open, excluded, self._stored)
        return sorted(found, key=lambda candidate: -candidate.words * candidate.cosine**2)

    def _led_to(self, document: KeyedText, is_open: Array, source: int, leads: list[Lead]) -> list[Candidate]:
        """The candidates among the sentences that these leads to one source touch."""
        numbers = np.flatnonzero(is_open & _sentences_within(document, [lead.words for lead in leads]))
        if not len(numbers):
            return []
        own = _sentences(document, numbers, self._embed(document, numbers))
        text = self._read_source(source)
        numbers = np.flatnonzero(_sentences_within(text, [lead.source_words for lead in leads]))
        vectors = self._stored.vectors_of(source)[numbers] if self._stored else self._embed(text, numbers)
        theirs = _sentences(text, numbers, vectors)
        source_cosine = _source_cosine(own, theirs)
        found = []
        for links in align(own, theirs):
            standing = _best_standing(document, links, leads)
            found.append(_candidate(document, source, text, links, source_cosine, standing))
        return found

    def _translated(
        self, document: KeyedText, is_open: Array, excluded: Array, stored: SentenceSearch
    ) -> list[Candidate]:
        """The candidates whose source is in another language."""
        numbers = np.flatnonzero(is_open)
        own = _sentences(document, numbers, self._embed(document, numbers))
        found = []
        for source in stored.sources(own.vectors, excluded):
            text = self._read_source(source)
            theirs = _sentences(text, np.arange(len(text.sentences)), stored.vectors_of(source))
            source_cosine = _source_cosine(own, theirs)
            for links in align(own, theirs):
                candidate = _candidate(document, source, text, links, source_cosine, None)
                if len(candidate.languages) > 1:
                    found.append(candidate)
        return found

    def _embed(self, text: KeyedText, numbers: Array) -> Array:
        if len(self._remembered) > _REMEMBERED_VECTORS:
            self._remembered.clear()
        sentences = [text.text[start:end] for start, end in text.sentences[numbers]]
        if new := [sentence for sentence in sentences if hash(sentence) not in self._remembered]:
            self._remembered.update(zip(map(hash, new), self.embedder.sentence_vectors(new), strict=True))
        return np.array([self._remembered[hash(sentence)] for sentence in sentences])


def _sentences(text: KeyedText, numbers: Array, vectors: Array) -> Sentences:
    words = np.array([text.count_words(start, end) for start, end in text.sentences[numbers]])
    return Sentences(numbers, vectors, words)


def _sentences_within(text: KeyedText, ranges: list[range]) -> Array:
    """Which sentences have a word in one of these ranges of words."""
    firsts, lasts = text.words[:, 0].searchsorted(text.sentences).T
    within = np.zeros(len(firsts), np.bool_)
    for words in ranges:
        within |= (firsts < words.stop) & (lasts > words.start)
    return within


def _span(text: KeyedText, ranges: list[range]) -> Span:
    first = min(numbers.start for numbers in ranges)
    last = max(numbers.stop for numbers in ranges) - 1
    return int(text.sentences[first, 0]), int(text.sentences[last, 1])


def _source_cosine(own: Sentences, theirs: Sentences) -> float:
    best = (theirs.vectors @ own.vectors.T).max(axis=1)
    return float(best @ theirs.words / max(theirs.words.sum(), 1))


def _best_standing(document: KeyedText, links: list[Link], leads: list[Lead]) -> Standing:
    """That of the lead with the widest margin, of those whose words the links touch."""
    first, last = document.words[:, 0].searchsorted(_span(document, [link.own for link in links]))
    touched = [lead.standing for lead in leads if lead.words.start < last and lead.words.stop > first]
    return max(touched, key=lambda standing: standing.margin)


def _candidate(
    document: KeyedText,
    row: int,
    source: KeyedText,
    links: list[Link],
    source_cosine: float,
    standing: Standing | None,
) -> Candidate:
    span = _span(document, [link.own for link in links])
    words = sum(link.words for link in links)
    pairs = []
    for link in sorted(links, key=lambda link: -link.words * link.cosine):
        own = document.text[slice(*_span(document, [link.own]))]
        pairs.append((own, source.text[slice(*_span(source, [link.theirs]))]))
    return Candidate(
        source=row,
        span=span,
        source_span=_span(source, [link.theirs for link in links]),
        words=words,
        cosine=sum(link.cosine * link.words for link in links) / max(words, 1),
        source_cosine=source_cosine,
        standing=standing,
        pairs=pairs,
    )
