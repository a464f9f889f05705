"""Runs of a document's sentences that say what a run of a source's sentences says."""

from typing import Final, NamedTuple

import numpy as np

from corpus.thai.points import Array

LEAST_COSINE: Final = 0.5
#: A rewriter joins and splits sentences, so one may match two.
_SHAPES: Final = ((1, 1), (1, 2), (2, 1))
#: What a match of three sentences must gain over a match of two. A mean of vectors is nearer to everything.
_JOINING_COST: Final = 0.03
#: The sentences that may lie between two links of one run, on either side.
_LONGEST_GAP: Final = 2


class Sentences(NamedTuple):
    """The sentences of a text that were embedded."""

    #: Their numbers in the text, in order.
    numbers: Array
    vectors: Array
    words: Array


class Link(NamedTuple):
    """One or two sentences of the document, and the one or two of the source that they match."""

    own: range
    theirs: range
    cosine: float
    #: Those of the shorter side.
    words: int


def align(own: Sentences, theirs: Sentences) -> list[list[Link]]:
    """The runs of links. No sentence is in two links. A run may change the order of near sentences."""
    chains: list[list[Link]] = []
    for link in sorted(_links(own, theirs), key=lambda link: link.own.start):
        chain = next((chain for chain in chains[: -_LONGEST_GAP - 2 : -1] if _follows(chain[-1], link)), None)
        if chain is None:
            chains.append([link])
        else:
            chain.append(link)
    return chains


def _follows(last: Link, link: Link) -> bool:
    source_gap = max(link.theirs.start - last.theirs.stop, last.theirs.start - link.theirs.stop)
    return max(link.own.start - last.own.stop, source_gap) <= _LONGEST_GAP


def _links(own: Sentences, theirs: Sentences) -> list[Link]:
    """The closest pairs first, each taken unless one of its sentences already was."""
    offers = []
    for own_size, their_size in _SHAPES:
        ours = _joined(own, own_size)
        others = _joined(theirs, their_size)
        if not (len(ours.numbers) and len(others.numbers)):
            continue
        cosines = ours.vectors @ others.vectors.T - _JOINING_COST * (own_size + their_size - 2)
        for row, column in enumerate(cosines.argmax(axis=1)):
            if cosines[row, column] >= LEAST_COSINE:
                start = int(ours.numbers[row])
                their_start = int(others.numbers[column])
                link = Link(
                    own=range(start, start + own_size),
                    theirs=range(their_start, their_start + their_size),
                    cosine=float(cosines[row, column]),
                    words=int(min(ours.words[row], others.words[column])),
                )
                offers.append(link)
    links = []
    own_used: set[int] = set()
    theirs_used: set[int] = set()
    for link in sorted(offers, key=lambda link: -link.cosine):
        if own_used.isdisjoint(link.own) and theirs_used.isdisjoint(link.theirs):
            links.append(link)
            own_used.update(link.own)
            theirs_used.update(link.theirs)
    return links


def _joined(sentences: Sentences, size: int) -> Sentences:
    """The sentences themselves, or each pair of neighbours as one."""
    if size == 1:
        return sentences
    firsts = np.flatnonzero(np.diff(sentences.numbers) == 1)
    weighted = sentences.vectors * sentences.words[:, None]
    vectors = weighted[firsts] + weighted[firsts + 1]
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return Sentences(
        sentences.numbers[firsts], vectors, sentences.words[firsts] + sentences.words[firsts + 1]
    )
