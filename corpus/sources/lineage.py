"""Parents, groups and what children inherit. Rows are handled a generation at a time."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, mask
from corpus.records import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, RAW_AI, REWRITTEN_AI
from corpus.sources import limits
from corpus.sources.columns import DESCRIPTIVE
from corpus.sources.ledger import Ledger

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
        giver, lacks = np.arange(len(values)), np.array(values.is_null())
        for rows in self.generations[1:]:
            heirs = rows[lacks[rows]]
            giver[heirs] = giver[self.parents[heirs]]
        return values.take(giver)

    def of_parent(self, values: pa.Array) -> pa.Array:
        return values.take(pa.array(self.parents, mask=self.parents < 0))


def settle_lineage(ledger: Ledger, parents_optional: bool) -> Tree:
    """Give every row a group, and reject those whose lineage is broken.

    With `parents_optional`, as in benchmark files that hold only part of a tree, a row outlives its parent.
    """
    parents = _parents(ledger, parents_optional)
    tree = Tree(parents, _generations(parents))
    roots = pc.if_else(parents < 0, ledger["id"], pa.scalar(None, ledger["id"].type))
    ledger["group"] = pc.coalesce(tree.inherited(pc.coalesce(ledger["group"], roots)), ledger["id"])
    if (parents < 0).all():
        return tree
    for name in (*DESCRIPTIVE, "generator"):
        if name in ledger.columns:
            ledger[name] = tree.inherited(ledger[name])
    _reject_misfits(ledger, tree)
    lost = np.zeros(ledger.size, bool)
    for rows in tree.generations[1:]:
        lost[rows] = lost[parents[rows]] | (ledger.reasons[parents[rows]] != 0)
    ledger.reject(
        lost, "parent_rejected", lambda row: f'its parent "{ledger.value("parent", row)}" was left out'
    )
    return tree


def _parents(ledger: Ledger, optional: bool) -> Integers:
    if "parent" not in ledger.columns:
        return np.full(ledger.size, -1)
    # Of several rows with an id, the one that stays is meant.
    rows = np.flatnonzero(ledger.live) if optional else np.argsort(~ledger.live, kind="stable")
    ids = ledger["id"].take(rows)
    # pandas writes a column of whole numbers with gaps as 12.0.
    whole = pc.replace_substring_regex(ledger["parent"], r"^(\d+)\.0$", r"\1")
    found = pc.coalesce(*(pc.index_in(names, ids, skip_nulls=True) for names in (ledger["parent"], whole)))
    parents: Integers = np.append(rows, -1)[found.fill_null(-1).to_numpy()]
    if not optional:
        ledger.reject(
            ledger.has("parent") & (parents < 0),
            "missing_parent",
            lambda row: (
                f'no row has the id "{ledger.value("parent", row)}". Add that row, or leave parent empty'
            ),
        )
    return parents


def _generations(parents: Integers) -> list[Integers]:
    placed = parents < 0
    generations, waiting = [np.flatnonzero(placed)], np.flatnonzero(~placed)
    while len(generations) <= limits.ANCESTORS and (ready := placed[parents[waiting]]).any():
        generations.append(waiting[ready])
        placed[waiting[ready]] = True
        waiting = waiting[~ready]
    return generations


def _reject_misfits(ledger: Ledger, tree: Tree) -> None:
    unplaced = np.ones(ledger.size, bool)
    unplaced[np.concatenate(tree.generations)] = False
    ledger.reject(
        unplaced, "bad_lineage", f"its parents run in a circle, or it has over {limits.ANCESTORS} ancestors"
    )
    checked = (tree.parents >= 0) & ledger.live[tree.parents]
    for name in ("group", "generator"):
        ledger.reject(checked & _differs(ledger[name], tree), "bad_lineage", f"its parent has another {name}")
    for child, allowed in _MAY_FOLLOW.items():
        misfit = (
            checked & ledger.among("provenance", child) & ~ledger.among("provenance", *allowed)[tree.parents]
        )
        rule = f"its parent must be {' or '.join(allowed)}" if allowed else "it has no parent: use group"
        ledger.reject(misfit, "bad_lineage", f"the row is {child}, so {rule}")


def _differs(values: pa.Array, tree: Tree) -> Mask:
    return mask(pc.not_equal(values, tree.of_parent(values)))
