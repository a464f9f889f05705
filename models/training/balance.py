"""Weights under which a text's language, genre and length say nothing about its class."""

from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus import thai
from corpus.columns import Floats, Integers, Mask, among, codes
from corpus.eval.thresholds.policy import equivalent_lengths
from corpus.records import digest
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN

#: The most weight that a class's rows get in cells without the other class, as a share of the matched weight.
UNMATCHED: Final = 0.25


def genres(rows: pa.Table) -> pa.ChunkedArray:
    """Each row's domain, or its source where it has none."""
    return pc.coalesce(rows["domain"], rows["source"])


def balanced_weights(rows: pa.Table, positive: Mask, cohort_weights: Floats) -> Floats:
    """Weights that sum to 1, and are equal for the two classes in each cell that has both.

    A cell is one language, genre and length. It weighs the square root of its size, so that no genre
    drowns the others, and a group with many rows of a class counts as one with one.
    """
    cells = _cells(rows)
    in_group = codes(rows["group_id"]) * 2 + positive
    own = cohort_weights / np.bincount(in_group)[in_group]
    sizes = np.zeros((2, cells.max() + 1))
    np.add.at(sizes, (positive.astype(int), cells), own)
    matched = np.sqrt(sizes.prod(axis=0) / np.maximum(sizes.sum(axis=0), 1e-9))
    alone = np.sqrt(sizes) * (matched == 0)
    allowed = UNMATCHED * matched.sum() or 1.0
    masses = matched + alone * allowed / np.maximum(alone.sum(axis=1, keepdims=True), allowed)
    weights = own * (masses / np.maximum(sizes, 1e-9))[positive.astype(int), cells]
    return np.asarray(weights / weights.sum())


def _cells(rows: pa.Table) -> Integers:
    lengths = np.searchsorted(thai.LENGTH_EDGES, equivalent_lengths(rows["language"], rows["words"]), "right")
    keys = np.stack([codes(rows["language"]), codes(genres(rows)), lengths], axis=1)
    return np.unique(keys, axis=0, return_inverse=True)[1]


def weighted_order(rows: pa.Table, weights: Floats, seed: int) -> Integers:
    """The rows' places, in an order of which every beginning is a seeded sample by these weights."""
    draws = np.array([int(digest(seed, text_id), 16) + 1 for text_id in rows["id"].to_pylist()], float)
    with np.errstate(divide="ignore"):
        return np.argsort(-np.log(draws / 16.0**20) / weights, kind="stable")


def reading_order(rows: pa.Table, light: Mask, cohort_weights: Floats, seed: int) -> Integers:
    """The order in which to spend limited time on rows. Edited humans get about a fifth of it."""
    is_ai = among(rows["provenance"], AI_ORIGIN)
    edited = among(rows["provenance"], [AI_EDITED_HUMAN])
    chances = np.zeros(len(rows))
    chances[~edited] = balanced_weights(rows.filter(~edited), is_ai[~edited], cohort_weights[~edited])
    if edited.any():
        # Light edits are rare, and are the ones that must not be called AI-written.
        favoured = cohort_weights * np.where(light, 3, 1)
        chances[~is_ai] += 0.4 * balanced_weights(rows.filter(~is_ai), edited[~is_ai], favoured[~is_ai])
    return weighted_order(rows, chances, seed)
