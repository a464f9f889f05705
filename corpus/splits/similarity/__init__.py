"""Which texts are copies, near duplicates or excerpts of one another.

Whether two texts are linked depends on those two, the settings and the boilerplate list alone, and a longer
list links no pair that a shorter one does not. A build links more than that, never less: `crowds` ties large
crowds of loose copies together, and `guards` links newcomers to the frozen rows that the list would hide.

The search is a chain of numba kernels, which read Arrow's buffers directly and release the GIL:

1. `shingles` folds a text into its matching key, and hashes every run of 16 letters in it.
2. `sketches` keeps each text's smallest hashes, its probes. They are a random sample of its shingles, so a text
   that holds much of another holds many of its probes, whatever their lengths. Bands of MinHash would see
   only Jaccard similarity, and miss excerpts.
3. `index` sorts all probes into one array. A text's rank is its place in the order of length.
4. `search` runs all of a text's shingles past the index, and compares it exactly with each shorter text whose
   probes it hits often enough. Shingles are hashed again rather than stored, so memory grows with the number of
   texts and not with their length.

`search_cache` lets the next search skip the texts that nothing has changed for.

Kernels take named tuples of arrays, and buffers that their caller made, since they may not allocate for each text.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpus.recipe.document import Similarity
from corpus.scratch import ScratchSpace
from corpus.splits.similarity.boilerplate import Boilerplate
from corpus.splits.similarity.crowds import connected_crowds, tie_crowds
from corpus.splits.similarity.guards import guard_links, spare_frozen
from corpus.splits.similarity.holders import listed_share
from corpus.splits.similarity.index import Postings, post
from corpus.splits.similarity.learning import Crowd, learn_passages
from corpus.splits.similarity.paraphrases import find_paraphrases
from corpus.splits.similarity.search import find_links, first_pass, prepare, second_pass
from corpus.splits.similarity.search_cache import SearchCache
from corpus.splits.similarity.shingles import locate
from corpus.splits.similarity.sketches import Rule, Sketches, sketch
from corpus.splits.similarity.union_find import unite_all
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
    groups: Array | None = None,
    frozen: Array | None = None,
    splits: Array | None = None,
    scratch: ScratchSpace | None = None,
    cache: str | Path | None = None,
) -> Matches:
    """The linked pairs among the rows that `keep` marks, as row numbers `a` < `b`; and what was ignored.

    The pairs connect what all pairs would, but a crowd of near-copies keeps only enough to span it: after
    dropping rows, search again. `learn` adds these texts' boilerplate to the list, and ties each large crowd
    of loose copies together, with pairs that may be under the threshold.

    The other arguments have a value for each row of `texts`. Rows with one integer in `groups` count once
    towards boilerplate, and a crowd needs no pairs to connect them. A row that holds most of a `frozen` one is
    linked to it, boilerplate or not. `splits` numbers the split of each row that cannot move, and is -1 for
    the others: no crowd is tied across two of them.

    The sketches of a large corpus are kept on the disk of `scratch`. `cache` is a folder in which a search keeps
    its work for the next one, which is then quicker and gives the same result.
    """
    located, rows = locate(texts.chunks, settings.shingle, keep)
    rule = Rule.at(settings.containment)
    stored = SearchCache(Path(cache), located, rule) if cache else None
    sketches = stored.sketches if stored else sketch(located, rule, scratch)
    ranks = np.arange(len(rows))
    by_rank = rows[sketches.positions]
    leaders = _leaders(sketches, None if groups is None else groups[by_rank])
    is_frozen = np.zeros(len(rows), np.bool_)
    if frozen is not None:
        is_frozen = _with_same_key(sketches, frozen[by_rank])
    postings = post(sketches, ranks)
    boilerplate = boilerplate or Boilerplate()
    crowds: list[Crowd] = []
    if learn:
        new, crowds = learn_passages(sketches, postings, leaders, boilerplate, settings.boilerplate_texts)
        boilerplate |= spare_frozen(sketches, is_frozen, leaders, boilerplate, new)
    ignored = boilerplate.hashes(settings.shingle)
    fixed = np.full(len(rows), -1) if splits is None else splits[by_rank]
    ties = tie_crowds(sketches, postings, crowds, ignored, _spread(fixed, leaders))
    crowd = np.concatenate((ties[:, 1], connected_crowds(sketches, postings, leaders, ignored)))
    grouped = np.flatnonzero(leaders != ranks)
    connected = np.concatenate((ties[:, :2], np.column_stack((leaders[grouped], grouped))))
    found = _search_all(sketches, postings, ignored, connected, crowd, stored)
    del postings  # the guards make an index of their own
    links = [
        _same_key(sketches, ranks, ranks),
        ties,
        found,
        guard_links(sketches, is_frozen, leaders, ignored),
    ]
    return Matches(_pairs(sketches, rows, np.concatenate(links), [(ranks, ranks)], settings), boilerplate)


def find_matches(
    texts: pa.ChunkedArray,
    references: pa.ChunkedArray,
    settings: Similarity,
    *,
    keep: Array | None = None,
    scratch: ScratchSpace | None = None,
) -> pa.Table:
    """Linked pairs of a row `a` of `texts` and a row `b` of `references`, ignoring the boilerplate of both.

    Every row of either that matches the other is in a pair, though a crowd does not keep all its pairs.
    """
    keep = None if keep is None else np.concatenate((keep, np.ones(len(references), np.bool_)))
    located, rows = locate([*texts.chunks, *references.chunks], settings.shingle, keep)
    sketches = sketch(located, Rule.at(settings.containment), scratch)
    is_ours = rows[sketches.positions] < len(texts)
    ours = np.flatnonzero(is_ours)
    theirs = np.flatnonzero(~is_ours)
    postings = post(sketches, np.arange(len(rows)))
    learned = learn_passages(
        sketches, postings, _leaders(sketches), Boilerplate(), settings.boilerplate_texts
    )
    del postings  # each side gets an index of its own
    ignored = learned.boilerplate.hashes(settings.shingle)
    sides = [(ours, theirs), (theirs, ours)]
    links = []
    for shorter, longer in sides:
        links.append(_same_key(sketches, shorter, longer))
        links.append(find_links(sketches, post(sketches, shorter), ignored, longer, cover=True))
        # Nothing can chain here, so a text that is itself the much-quoted passage still finds its holders.
        quoted = shorter[listed_share(sketches, shorter, ignored) > 1 - sketches.rule.own_containment / 2]
        if len(quoted):
            links.append(find_links(sketches, post(sketches, quoted), ignored[:0], longer, cover=True))
    return _pairs(sketches, rows, np.concatenate(links), sides, settings, len(texts))


def _search_all(
    sketches: Sketches,
    postings: Postings,
    ignored: Array,
    connected: Array,
    crowd: Array,
    stored: SearchCache | None,
) -> Array:
    """Links that, with the pairs of ranks that are `connected` already, connect what all pairs would.

    The ranks that are known to be in a `crowd` go straight to the second pass.
    """
    earlier = stored.recall(ignored) if stored else None
    search = prepare(sketches, postings, ignored)
    first = first_pass(search, np.delete(np.arange(len(sketches.sizes)), crowd), earlier)
    if stored:
        stored.save(first, ignored)
    connected = np.concatenate((first.links[:, :2], connected))
    return np.concatenate((first.links, second_pass(search, np.flatnonzero(~first.settled), connected)))


def _key_numbers(sketches: Sketches) -> Array:
    """By rank, a number for each key, from 1 up. Equal keys rank together."""
    return np.cumsum(np.diff(sketches.digests, prepend=0) != 0)


def _with_same_key(sketches: Sketches, marks: Array) -> Array:
    """By rank, whether a text has the key of a marked one."""
    keys = _key_numbers(sketches)
    return np.asarray(np.bincount(keys, weights=marks)[keys] > 0)


def _leaders(sketches: Sketches, groups: Array | None = None) -> Array:
    """By rank, the first rank that a text is connected to through equal keys and `groups`."""
    ranks = np.arange(len(sketches.digests))
    leaders = np.maximum.accumulate(ranks * (np.diff(sketches.digests, prepend=0) != 0))
    if groups is not None:
        _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
        unite_all(leaders, ranks, firsts[numbers])
    return leaders


def _spread(splits: Array, leaders: Array) -> Array:
    """`splits`, where a free text takes the split of those that it shares its leader with."""
    of_leader = np.full(len(splits), -1)
    np.maximum.at(of_leader, leaders, splits)
    return np.where(splits >= 0, splits, of_leader[leaders])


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
    """Links from each of `others` to the earliest of `firsts` with its key.

    In place of sizes they have ones, which measure as identical even if the key is shorter than a shingle.
    """
    keys = _key_numbers(sketches)
    earliest = np.full(len(keys) + 1, len(keys))
    np.minimum.at(earliest, keys[firsts], firsts)
    first = earliest[keys[others]]
    is_link = (first < len(keys)) & (first != others)
    return np.column_stack((first[is_link], others[is_link], np.ones((is_link.sum(), 3), np.int64)))


def _measures(links: Array) -> tuple[Array, Array]:
    """Jaccard and containment."""
    one, other, shared = links[:, 2:].T
    return shared / (one + other - shared), shared / np.minimum(one, other)


def _table(*columns: Array) -> pa.Table:
    """NaN becomes null."""
    return pa.table([pa.array(values, mask=np.isnan(values)) for values in columns], schema=PAIRS)
