"""Passages that say what a source says in other words: found by embeddings, confirmed by a cross-encoder."""

from collections import defaultdict
from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from corpus.splits.similarity.sentence_models import load_embedder
from corpus.thai.points import Array, Span
from corpus.tracing.alignment_by_meaning import Link, Sentences, align
from corpus.tracing.keyed_text import KeyedText
from corpus.tracing.leads import Lead, SentenceSearch, WordSearch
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
    #: The two sides of each link, the weightiest first.
    pairs: list[tuple[str, str]]


class RewordingSearch:
    def __init__(self, index: Index, read_source: Callable[[int], KeyedText]) -> None:
        self._embedder = index.manifest.embedder() or load_embedder(EMBEDDING_MODEL, None)
        self._read_source = read_source
        self._words = WordSearch(index)
        self._stored = None
        if index.manifest.embedding_model:
            self._stored = SentenceSearch(index.rows, self._embedder.sentence_vectors([""]).shape[1])
        #: Vectors by the hash of their sentence, since a class's essays lead to the same few sources.
        self._remembered: dict[int, Array] = {}

    def candidates(self, document: KeyedText, excluded: Array, copied: Array) -> list[Candidate]:
        """What may be reworded, the best first. `copied` marks the characters that are accounted for."""
        is_open = np.array(
            [copied[start:end].mean() <= _MOSTLY_COPIED for start, end in document.sentences], bool
        )
        leads: dict[int, list[Lead]] = defaultdict(list)
        wanted = is_open & (self._stored is not None)
        for lead in self._words.leads(document.terms(), excluded):
            within = _sentences_within(document, [lead.words]) & is_open
            if within.any():
                leads[lead.source].append(lead)
                wanted |= within
        if not wanted.any():
            return []
        numbers = np.flatnonzero(wanted)
        own = _sentences(document, numbers, self._embed(document, numbers))
        sources = {*leads, *(self._stored.sources(own.vectors, excluded) if self._stored else ())}
        found = []
        for source in sorted(sources):
            for links in align(own, self._source_sentences(source, leads[source])):
                found.append(_candidate(document, source, self._read_source(source), links))
        return sorted(found, key=lambda candidate: -candidate.words * candidate.cosine**2)

    def _embed(self, text: KeyedText, numbers: Array) -> Array:
        if len(self._remembered) > _REMEMBERED_VECTORS:
            self._remembered.clear()
        sentences = [text.text[start:end] for start, end in text.sentences[numbers]]
        if new := [sentence for sentence in sentences if hash(sentence) not in self._remembered]:
            self._remembered.update(zip(map(hash, new), self._embedder.sentence_vectors(new), strict=True))
        return np.array([self._remembered[hash(sentence)] for sentence in sentences])

    def _source_sentences(self, source: int, leads: list[Lead]) -> Sentences:
        text = self._read_source(source)
        if self._stored:
            return _sentences(text, np.arange(len(text.sentences)), self._stored.vectors_of(source))
        numbers = np.flatnonzero(_sentences_within(text, [lead.source_words for lead in leads]))
        return _sentences(text, numbers, self._embed(text, numbers))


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


def _candidate(document: KeyedText, row: int, source: KeyedText, links: list[Link]) -> Candidate:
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
        pairs=pairs,
    )
