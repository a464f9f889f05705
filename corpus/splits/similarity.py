"""Which texts are copies, near duplicates or excerpts of one another.

Whether two texts are linked depends on those two, the settings and the boilerplate list alone, and a longer list links
no pair that a shorter one does not.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus.recipe.similarity import Similarity
from corpus.splits.boilerplate import Boilerplate, learn_boilerplate
from corpus.splits.index import index_of, post
from corpus.splits.search import Search, find_links
from corpus.splits.shingles import locate
from corpus.splits.sketches import Rule, Sketches, sketch
from corpus.thai.key import Array

__all__ = ["PAIRS", "Boilerplate", "Matches", "find_matches", "find_pairs"]

PAIRS = pa.schema(
    {
        "a": pa.int64(),
        "b": pa.int64(),
        "jaccard": pa.float64(),
        "containment": pa.float64(),
        "cosine": pa.float64(),
    }
)


@dataclass(frozen=True)
class Matches:
    pairs: pa.Table
    boilerplate: Boilerplate


def find_pairs(
    texts: pa.ChunkedArray,
    settings: Similarity,
    boilerplate: Boilerplate | None = None,
    *,
    keep: Array | None = None,
    learn: bool = False,
) -> Matches:
    """The linked pairs among the rows that `keep` marks, as row numbers `a` < `b`; and the boilerplate ignored.

    The pairs connect exactly what all pairs would, but a crowd of near-copies keeps only enough to span it. After
    dropping rows, search again to learn what connects the rest. `learn` adds these texts' boilerplate to the list.
    """
    rule, boilerplate = Rule.at(settings.containment), boilerplate or Boilerplate()
    located, rows = locate(texts.chunks, settings.shingle, keep)
    sketches, ranks = sketch(located, rule), np.arange(len(rows))
    if learn:
        boilerplate = _learn(sketches, rule, boilerplate, settings)
    ignored = boilerplate.as_set(settings.shingle)
    links = np.concatenate(
        (_same_key(sketches, ranks, ranks), _search(sketches, rule, ignored, ranks, ranks))
    )
    ends = np.sort(rows[sketches.positions][links[:, :2]], axis=1)
    return Matches(_table(ends, links, sketches), boilerplate)


def find_matches(
    texts: pa.ChunkedArray, references: pa.ChunkedArray, settings: Similarity, *, keep: Array | None = None
) -> pa.Table:
    """Linked pairs of a row `a` of `texts` and a row `b` of `references`, with the boilerplate of both ignored.

    Every row of either that matches the other is in a pair, though a crowd of near-copies does not keep them all.
    """
    rule = Rule.at(settings.containment)
    keep = None if keep is None else np.concatenate((keep, np.ones(len(references), np.bool_)))
    located, rows = locate([*texts.chunks, *references.chunks], settings.shingle, keep)
    sketches = sketch(located, rule)
    rows = rows[sketches.positions]
    ignored = _learn(sketches, rule, Boilerplate(), settings).as_set(settings.shingle)
    ours, theirs = np.flatnonzero(rows < len(texts)), np.flatnonzero(rows >= len(texts))
    parts = []
    for shorter, longer in ((ours, theirs), (theirs, ours)):
        parts += [
            _same_key(sketches, shorter, longer),
            _search(sketches, rule, ignored, shorter, longer, cover=True),
        ]
    links = np.concatenate(parts)
    return _table(np.sort(rows[links[:, :2]], axis=1) - [0, len(texts)], links, sketches)


def _learn(sketches: Sketches, rule: Rule, known: Boilerplate, settings: Similarity) -> Boilerplate:
    postings = post(sketches, np.arange(len(sketches.sizes)), rule, known.as_set(settings.shingle))
    return learn_boilerplate(sketches, postings, known, settings.boilerplate_texts)


def _search(
    sketches: Sketches, rule: Rule, ignored: Array, shorter: Array, longer: Array, cover: bool = False
) -> Array:
    index = index_of(post(sketches, shorter, rule, ignored))
    return find_links(Search(sketches, index, rule, ignored), longer, cover)


def _same_key(sketches: Sketches, firsts: Array, others: Array) -> Array:
    """Links from each of `others` to the earliest of `firsts` with its key. Equal keys have consecutive ranks."""
    keys = np.cumsum(np.diff(sketches.digests, prepend=0) != 0)
    places = np.searchsorted(keys[firsts], keys[others])
    first, other = firsts[places[places < len(firsts)]], others[places < len(firsts)]
    links = np.column_stack((first, other, sketches.sizes[other]))
    return links[(keys[first] == keys[other]) & (first != other)]  # type: ignore[no-any-return]


def _table(ends: Array, links: Array, sketches: Sketches) -> pa.Table:
    _, once = np.unique(ends[:, 0] << 32 | ends[:, 1], return_index=True)
    shorter, longer, shared = sketches.sizes[links[once, 0]], sketches.sizes[links[once, 1]], links[once, 2]
    # Texts too short for a shingle are linked only by equal keys.
    jaccard, containment = np.maximum(shared, 1) / np.maximum((shorter + longer - shared, shorter), 1)
    return pa.table(
        [ends[once, 0], ends[once, 1], jaccard, containment, pa.nulls(len(once), pa.float64())], PAIRS.names
    )
