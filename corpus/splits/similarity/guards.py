"""Keeping the boilerplate list from hiding a frozen row from the newcomers that hold most of it.

Against a frozen row, a listed passage counts only if it is established: frozen rows of many groups have it. So
neither a rush of newcomers that quote the row nor a wrong entry in an old list sets its copies free.
"""

import numpy as np

from corpus.splits.similarity.boilerplate import Boilerplate
from corpus.splits.similarity.holders import find_holders, listed_share
from corpus.splits.similarity.index import post
from corpus.splits.similarity.search import NO_LINKS, find_links
from corpus.splits.similarity.shingles import held, set_of
from corpus.splits.similarity.sketches import Sketches
from corpus.thai.points import Array

_MOST = 0.5
_ESTABLISHING_GROUPS = 8
#: A row that is more established boilerplate than this has nothing else to be known by.
_NEARLY_ALL = 0.8
_NO_HASHES = np.empty(0, np.int64)


def spare_frozen(
    sketches: Sketches, frozen: Array, groups: Array, known: Boilerplate, new: Boilerplate
) -> Boilerplate:
    """The `new` passages, less what would make boilerplate of most of a frozen row.

    What stays off the list, `corpus verify` can see too. `frozen` and `groups` are by rank.
    """
    if not new or not frozen.any():
        return new
    shingle = sketches.texts.shingle
    ranks = np.flatnonzero(frozen)
    added = new.hashes(shingle)
    added = added[~held(set_of(_established(sketches, ranks, groups, added)), added)]
    ranks = ranks[listed_share(sketches, ranks, added) > 0]
    mostly_listed = _listed_over(sketches, ranks, (known | new).hashes(shingle), _MOST)
    spared = find_holders(sketches.texts.take(mostly_listed), mostly_listed, added)
    return new.without(spared.hashes, shingle)


def guard_links(sketches: Sketches, frozen: Array, groups: Array, listed: Array) -> Array:
    """Links from frozen rows with `listed` hashes to the newcomers that hold most of them."""
    if not len(listed) or not frozen.any() or frozen.all():
        return NO_LINKS
    ranks = np.flatnonzero(frozen)
    # With less boilerplate than this, the ordinary search finds whatever holds most of a row.
    hidden = ranks[listed_share(sketches, ranks, listed) > (_MOST - sketches.rule.own_containment) / 3]
    if not len(hidden):
        return NO_LINKS
    established = _established(sketches, ranks, groups, listed)
    bare = _listed_over(sketches, hidden, established, _NEARLY_ALL)
    newcomers = np.flatnonzero(~frozen)
    links = [
        _held_by(sketches, np.setdiff1d(hidden, bare), newcomers, established),
        _held_by(sketches, bare, newcomers, _NO_HASHES),
    ]
    return np.concatenate(links)


def _established(sketches: Sketches, ranks: Array, groups: Array, hashes: Array) -> Array:
    """Those of `hashes` that many groups have among the texts at `ranks`."""
    ranks = ranks[np.argsort(groups[ranks], kind="stable")]
    holders = find_holders(sketches.texts.take(ranks), groups[ranks], hashes)
    return np.asarray(holders.hashes[holders.groups >= _ESTABLISHING_GROUPS])


def _listed_over(sketches: Sketches, ranks: Array, hashes: Array, share: float) -> Array:
    """The `ranks` whose texts have more than `share` of their shingles among `hashes`."""
    likely = ranks[listed_share(sketches, ranks, hashes) > share - 0.25]
    members = set_of(hashes)
    over = [held(members, sketches.texts.hashes(rank)).mean() > share for rank in likely.tolist()]
    return np.asarray(likely[np.array(over, np.bool_)])


def _held_by(sketches: Sketches, sought: Array, newcomers: Array, ignored: Array) -> Array:
    """Links from the ranks `sought` to the `newcomers` that hold most of them, whichever is longer."""
    if not len(sought):
        return NO_LINKS
    rule = sketches.rule
    rule = rule._replace(
        containment=max(rule.containment, _MOST),
        own_containment=rule.own_containment / 2,
        own_hits=max(rule.own_hits // 2, 1),
    )
    # The search looks for earlier ranks in later ones.
    order = np.concatenate((sought, newcomers))
    ranked = sketches.take(order)._replace(rule=rule)
    postings = post(ranked, np.arange(len(sought)))
    links = find_links(ranked, postings, ignored, np.arange(len(sought), len(order)), of_sought=True)
    links[:, :2] = order[links[:, :2]]
    return links
