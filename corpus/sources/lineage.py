"""How a source's rows are related: repeated ids, parents, groups and what children inherit.

Nothing here depends on the order of the rows.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, among, mask, positions
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, RAW_AI, REWRITTEN_AI
from corpus.sources import limits
from corpus.sources.batch import TEXT
from corpus.sources.column_mapping import DESCRIPTIVE, LINEAGE
from corpus.sources.entries import REASONS, Entries
from corpus.sources.own_values import OWN


def settle_repeats(entries: Entries, keep_unnamed: bool) -> None:
    """Of exact copies one stays. If rows with one id differ, nothing says which is meant, and all go.

    With `keep_unnamed`, copies that came without an id all stay, as `<id>#2` and so on.
    """
    codes = entries["id"].dictionary_encode(null_encoding="encode").indices.to_numpy()
    repeated = entries.live & (np.bincount(codes[entries.live], minlength=entries.size)[codes] > 1)
    if not repeated.any():
        return
    rows = _sorted(entries, np.flatnonzero(repeated))
    starts = np.flatnonzero(np.diff(codes[rows], prepend=-1))
    first = np.repeat(starts, np.diff(starts, append=len(rows)))
    differs = np.zeros(len(rows), bool)
    for name in ("hash", *LINEAGE):
        values = entries[name].take(rows).dictionary_encode(null_encoding="encode").indices.to_numpy()
        differs |= values != values[first]
    entries.reject(
        np.isin(codes, codes[rows[differs]]),
        "id_conflict",
        'different rows have this id. Give each its own, or set columns = { id = "" }',
    )
    number = np.zeros(entries.size, np.int64)
    number[rows] = np.arange(len(rows)) - first + 1
    if keep_unnamed:
        unnamed = (number > 1) & ~np.array(entries["named"].fill_null(False))
        entries.set("group", unnamed & ~entries.has("group") & ~entries.has("parent"), entries["id"])
        numbered = pc.binary_join_element_wise(
            entries["id"], pa.array(number).cast(TEXT), pa.scalar("#", TEXT)
        )
        entries.set("id", unnamed, numbered)
        number[unnamed] = 1
    entries.reject(number > 1, "duplicate", "the same id and text as another row")


def settle_copies_of_rejected(entries: Entries) -> None:
    """A copy shares the fate of the row that stood for it."""
    copies = entries.reasons == REASONS.index("duplicate")
    if copies.any():
        orphans = np.flatnonzero(copies & ~among(entries["id"], entries["id"].filter(entries.live)))
        others = np.flatnonzero(~copies & (entries.reasons != REASONS.index("where")))
        stood = others[positions(entries["id"].take(orphans), entries["id"].take(others))]
        entries.reasons[orphans] = entries.reasons[stood]
        entries.details[orphans] = entries.details[stood]


def _sorted(entries: Entries, rows: Integers) -> Integers:
    """By id, and then by content, with filled values first."""
    telling = ("id", *DESCRIPTIVE, "date", "opening", "label", "split", *_own(entries))
    names = [name for name in telling if name in entries.columns]
    table = pa.table({name: entries[name].take(rows) for name in names})
    return rows[np.asarray(pc.sort_indices(table, [(name, "ascending") for name in names]), np.intp)]


def _own(entries: Entries) -> list[str]:
    return sorted(name for name in entries.columns if name.startswith(OWN))


_MAY_FOLLOW = {
    HUMAN: (HUMAN,),
    AI_EDITED_HUMAN: (HUMAN, AI_EDITED_HUMAN),
    RAW_AI: (),
    REWRITTEN_AI: AI_ORIGIN,
}


@dataclass(frozen=True)
class Tree:
    #: Each row's parent; -1 for none.
    parents: Integers
    #: Rows without a parent, then their children, and so on. A row in or below a cycle is in none.
    generations: list[Integers]

    def inherited(self, values: pa.Array) -> pa.Array:
        """Each row's own value, else that of its nearest ancestor that has one."""
        if len(self.generations) == 1 or values.null_count in (0, len(values)):
            return values
        giver = np.arange(len(values))
        lacks = np.array(values.is_null())
        for rows in self.generations[1:]:
            heirs = rows[lacks[rows]]
            giver[heirs] = giver[self.parents[heirs]]
        return values.take(giver)

    def of_parent(self, values: pa.Array) -> pa.Array:
        return values.take(pa.array(self.parents, mask=self.parents < 0))


def settle_lineage(entries: Entries, parents_optional: bool) -> Tree:
    """Give every row a group, and reject those whose lineage is broken.

    With `parents_optional`, as in benchmark files that hold only part of a tree, a row outlives its parent.
    """
    parents = _parents(entries, parents_optional)
    tree = Tree(parents, _generations(parents))
    roots = pc.if_else(parents < 0, entries["id"], pa.scalar(None, entries["id"].type))
    entries["group"] = pc.coalesce(tree.inherited(pc.coalesce(entries["group"], roots)), entries["id"])
    if (parents < 0).all():
        return tree
    for name in (*DESCRIPTIVE, "generator", *_own(entries)):
        if name in entries.columns:
            entries[name] = tree.inherited(entries[name])
    _reject_misfits(entries, tree)
    lost = np.zeros(entries.size, bool)
    for rows in tree.generations[1:]:
        lost[rows] = lost[parents[rows]] | (entries.reasons[parents[rows]] != 0)
    entries.reject(
        lost, "parent_rejected", lambda row: f'its parent "{entries.value("parent", row)}" was left out'
    )
    return tree


def _parents(entries: Entries, optional: bool) -> Integers:
    if "parent" not in entries.columns:
        return np.full(entries.size, -1)
    # Of several rows with an id, the one that stays is meant.
    rows = np.flatnonzero(entries.live) if optional else np.argsort(~entries.live, kind="stable")
    ids = entries["id"].take(rows)
    # pandas writes a column of whole numbers with gaps as 12.0.
    whole = pc.replace_substring_regex(entries["parent"], r"^(\d+)\.0$", r"\1")
    found = pc.coalesce(*(pc.index_in(names, ids, skip_nulls=True) for names in (entries["parent"], whole)))
    parents: Integers = np.append(rows, -1)[found.fill_null(-1).to_numpy()]
    if not optional:
        entries.reject(
            entries.has("parent") & (parents < 0),
            "missing_parent",
            lambda row: (
                f'no row has the id "{entries.value("parent", row)}". Add that row, or leave parent empty'
            ),
        )
    return parents


def _generations(parents: Integers) -> list[Integers]:
    placed = parents < 0
    generations = [np.flatnonzero(placed)]
    waiting = np.flatnonzero(~placed)
    while len(generations) <= limits.ANCESTORS and (ready := placed[parents[waiting]]).any():
        generations.append(waiting[ready])
        placed[waiting[ready]] = True
        waiting = waiting[~ready]
    return generations


def _reject_misfits(entries: Entries, tree: Tree) -> None:
    unplaced = np.ones(entries.size, bool)
    unplaced[np.concatenate(tree.generations)] = False
    entries.reject(
        unplaced, "bad_lineage", f"its parents run in a circle, or it has over {limits.ANCESTORS} ancestors"
    )
    checked = (tree.parents >= 0) & entries.live[tree.parents]
    for name in ("group", "generator"):
        entries.reject(
            checked & _differs(entries[name], tree), "bad_lineage", f"its parent has another {name}"
        )
    for child, allowed in _MAY_FOLLOW.items():
        misfit = (
            checked
            & entries.among("provenance", child)
            & ~entries.among("provenance", *allowed)[tree.parents]
        )
        rule = f"its parent must be {' or '.join(allowed)}" if allowed else "it has no parent: use group"
        entries.reject(misfit, "bad_lineage", f"the row is {child}, so {rule}")


def _differs(values: pa.Array, tree: Tree) -> Mask:
    return mask(pc.not_equal(values, tree.of_parent(values)))
