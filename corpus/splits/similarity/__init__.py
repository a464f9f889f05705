"""Which texts are copies, near duplicates or excerpts of one another.

Whether two texts are linked depends on those two, the settings and the boilerplate list alone, and a longer
list links no pair that a shorter one does not.

The search is a chain of numba kernels, which read Arrow's buffers directly and release the GIL:

1. `shingles` folds a text into its matching key, and hashes every run of 16 letters in it.
2. `sketches` keeps each text's smallest hashes, its probes. They are a random sample of its shingles, so a text
   that holds much of another holds many of its probes, whatever their lengths. Bands of MinHash would see
   only Jaccard similarity, and miss excerpts.
3. `index` sorts all probes into one array. A text's rank is its place in the order of length.
4. `search` runs all of a text's shingles past the index, and compares it exactly with each shorter text whose
   probes it hits often enough. Shingles are hashed again rather than stored, so memory grows with the number of
   texts and not with their length.

Kernels take named tuples of arrays, and buffers that their caller made, since they may not allocate for each text.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus.recipe.document import Similarity
from corpus.splits.similarity.boilerplate import Boilerplate, learn_boilerplate, only_boilerplate
from corpus.splits.similarity.index import post
from corpus.splits.similarity.paraphrases import find_paraphrases
from corpus.splits.similarity.search import find_links
from corpus.splits.similarity.shingles import locate
from corpus.splits.similarity.sketches import Rule, Sketches, sketch
from corpus.thai.points import Array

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
    sketches = sketch(located, Rule.at(settings.containment))
    ranks = np.arange(len(rows))
    postings = post(sketches, ranks)
    boilerplate = boilerplate or Boilerplate()
    if learn:
        boilerplate = learn_boilerplate(sketches, postings, boilerplate, settings.boilerplate_texts)
    links = [_same_key(sketches, ranks, ranks), find_links(sketches, postings, boilerplate, ranks)]
    return Matches(_pairs(sketches, rows, np.concatenate(links), [(ranks, ranks)], settings), boilerplate)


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
    ours = np.flatnonzero(is_ours)
    theirs = np.flatnonzero(~is_ours)
    boilerplate = learn_boilerplate(
        sketches, post(sketches, np.arange(len(rows))), Boilerplate(), settings.boilerplate_texts
    )
    sides = [(ours, theirs), (theirs, ours)]
    links = []
    for shorter, longer in sides:
        links.append(_same_key(sketches, shorter, longer))
        links.append(find_links(sketches, post(sketches, shorter), boilerplate, longer, cover=True))
        # Nothing can chain here, so a text that is itself the much-quoted passage still finds its holders.
        if len(quoted := only_boilerplate(sketches, shorter, boilerplate)):
            links.append(find_links(sketches, post(sketches, quoted), Boilerplate(), longer, cover=True))
    return _pairs(sketches, rows, np.concatenate(links), sides, settings, len(texts))


def _pairs(
    sketches: Sketches,
    rows: Array,
    links: Array,
    sides: list[tuple[Array, Array]],
    settings: Similarity,
    first_b: int = 0,
) -> pa.Table:
    """The table of `links`, and of paraphrases between the two sets of ranks in each of `sides`."""
    cosines = np.full(len(links), np.nan)
    if settings.paraphrase_model:
        paraphrases, closeness = find_paraphrases(sketches, sides, settings)
        links = np.concatenate((links, paraphrases))
        cosines = np.concatenate((cosines, closeness))
    a, b = np.sort(rows[sketches.positions][links[:, :2]], axis=1).T
    _, once = np.unique(a << 32 | b, return_index=True)
    return _table(a[once], b[once] - first_b, *_measures(links[once]), cosines[once])


def _same_key(sketches: Sketches, firsts: Array, others: Array) -> Array:
    """Links from each of `others` to the earliest of `firsts` with its key. Equal keys rank together.

    In place of sizes they have ones, which measure as identical even if the key is shorter than a shingle.
    """
    keys = np.cumsum(np.diff(sketches.digests, prepend=0) != 0)
    places = np.searchsorted(keys[firsts], keys[others])
    first = firsts[places[places < len(firsts)]]
    other = others[places < len(firsts)]
    links = np.column_stack((first, other, np.ones((len(first), 3), np.int64)))
    return links[(keys[first] == keys[other]) & (first != other)]  # type: ignore[no-any-return]


def _measures(links: Array) -> tuple[Array, Array]:
    """Jaccard and containment."""
    one, other, shared = links[:, 2:].T
    return shared / (one + other - shared), shared / np.minimum(one, other)


def _table(*columns: Array) -> pa.Table:
    """NaN becomes null."""
    return pa.table([pa.array(values, mask=np.isnan(values)) for values in columns], schema=PAIRS)
