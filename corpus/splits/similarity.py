"""Which texts are copies, near duplicates or excerpts of one another.

Whether two texts are linked depends on those two, the settings and the boilerplate list alone, and a longer
list links no pair that a shorter one does not.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus.recipe.similarity import Similarity
from corpus.splits.boilerplate import Boilerplate, learn_boilerplate
from corpus.splits.index import index_of, post
from corpus.splits.paraphrases import find_paraphrases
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
    """The linked pairs among the rows that `keep` marks, as row numbers `a` < `b`; and what was ignored.

    The pairs connect exactly what all pairs would, but a crowd of near-copies keeps only enough to span it:
    after dropping rows, search again. `learn` adds these texts' boilerplate to the list.
    """
    located, rows = locate(texts.chunks, settings.shingle, keep)
    sketches, ranks = sketch(located, Rule.at(settings.containment)), np.arange(len(rows))
    boilerplate = boilerplate or Boilerplate()
    if learn:
        boilerplate = _learn(sketches, settings, boilerplate)
    return Matches(_pairs(sketches, rows, settings, boilerplate, [(ranks, ranks)]), boilerplate)


def find_matches(
    texts: pa.ChunkedArray, references: pa.ChunkedArray, settings: Similarity, *, keep: Array | None = None
) -> pa.Table:
    """Linked pairs of a row `a` of `texts` and a row `b` of `references`, ignoring the boilerplate of both.

    Every row of either that matches the other is in a pair, though a crowd does not keep all its pairs.
    """
    keep = None if keep is None else np.concatenate((keep, np.ones(len(references), np.bool_)))
    located, rows = locate([*texts.chunks, *references.chunks], settings.shingle, keep)
    sketches = sketch(located, Rule.at(settings.containment))
    is_ours = rows[sketches.positions] < len(texts)
    ours, theirs = np.flatnonzero(is_ours), np.flatnonzero(~is_ours)
    boilerplate = _learn(sketches, settings, Boilerplate())
    return _pairs(sketches, rows, settings, boilerplate, [(ours, theirs), (theirs, ours)], len(texts))


def _learn(sketches: Sketches, settings: Similarity, known: Boilerplate) -> Boilerplate:
    postings = post(sketches, np.arange(len(sketches.sizes)), known.as_set(settings.shingle))
    return learn_boilerplate(sketches, postings, known, settings.boilerplate_texts)


def _pairs(
    sketches: Sketches,
    rows: Array,
    settings: Similarity,
    boilerplate: Boilerplate,
    sides: list[tuple[Array, Array]],
    first_b: int = 0,
) -> pa.Table:
    """The table of links from the first ranks of each of `sides` to later ranks among its second."""
    ignored, cover, parts = boilerplate.as_set(settings.shingle), len(sides) > 1, []
    for shorter, longer in sides:
        search = Search(sketches, index_of(post(sketches, shorter, ignored)), ignored)
        parts += [_same_key(sketches, shorter, longer), find_links(search, longer, cover)]
        del search  # the next index is as large
    links = np.concatenate(parts)
    cosines = np.full(len(links), np.nan)
    if settings.paraphrase_model:
        paraphrases, closeness = find_paraphrases(sketches, sides, settings)
        links, cosines = np.concatenate((links, paraphrases)), np.concatenate((cosines, closeness))
    a, b = np.sort(rows[sketches.positions][links[:, :2]], axis=1).T
    _, once = np.unique(a << 32 | b, return_index=True)
    return _table(a[once], b[once] - first_b, *_measures(sketches, links[once]), cosines[once])


def _same_key(sketches: Sketches, firsts: Array, others: Array) -> Array:
    """Links from each of `others` to the earliest of `firsts` with its key. Equal keys rank together."""
    keys = np.cumsum(np.diff(sketches.digests, prepend=0) != 0)
    places = np.searchsorted(keys[firsts], keys[others])
    first, other = firsts[places[places < len(firsts)]], others[places < len(firsts)]
    links = np.column_stack((first, other, sketches.sizes[other]))
    return links[(keys[first] == keys[other]) & (first != other)]  # type: ignore[no-any-return]


def _measures(sketches: Sketches, links: Array) -> tuple[Array, Array]:
    """Jaccard and containment. Between texts too short for a shingle, they say whether the keys are equal."""
    (shorter, longer), shared = np.sort(sketches.sizes[links[:, :2]], axis=1).T, links[:, 2]
    same = sketches.digests[links[:, 0]] == sketches.digests[links[:, 1]]
    jaccard, containment = shared / np.maximum((shorter + longer - shared, shorter), 1)
    return np.where(same, 1.0, jaccard), np.where(same, 1.0, containment)


def _table(*columns: Array) -> pa.Table:
    """NaN becomes null. Made from buffers, because `pa.array` spends half a second importing pandas."""
    arrays = [
        pa.Array.from_buffers(
            field.type,
            len(values),
            [pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little")), pa.py_buffer(values)],
        )
        for field, values in zip(PAIRS, columns, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=PAIRS)
