"""Held-out families, and the tracks that show what `train` lacks."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Integers, Mask, among, positions
from corpus.gates.filtered_rows import descend
from corpus.recipe import HoldOut
from corpus.schema import UNKNOWN

MODEL_ROLES = ("generator_family", "rewriter_model_family", "topic_writer_family")
_PARTS = ("unseen_source", "unseen_generator", "unseen_rewriter")
_WRITERS = ("generator_family", "rewriter_model_family")
#: For each role, its part of a track, and the columns in which train may have met its family.
_TRACK_ROLES = {
    "source_family": (0, ("source_family",)),
    "generator_family": (1, _WRITERS),
    "rewriter_family": (2, ("rewriter_family",)),
    "rewriter_model_family": (2, _WRITERS),
}
_TRACKS = [
    "+".join(part for bit, part in enumerate(_PARTS) if code >> bit & 1) or "seen" for code in range(8)
]


def of_held_out_source(rows: pa.Table, hold_out: HoldOut) -> Mask:
    return among(rows["source_family"], hold_out.sources)


def of_held_out_machine(rows: pa.Table, parents: Integers, hold_out: HoldOut) -> Mask:
    """The rows that a held-out model, rewriter or prompt style had a part in, through any ancestor."""
    roles = [among(rows[role], hold_out.machines) for role in (*MODEL_ROLES, "rewriter_family")]
    roles.append(among(rows["prompt_style"], hold_out.styles))
    return descend(np.any(roles, axis=0), parents)


def tracks(rows: pa.Table, live: Mask) -> pa.Array:
    """The track of each test row, judged by the `live` train rows."""
    train = live & among(rows["split"], ["train"])
    parents = positions(rows["parent_id"], rows["id"])
    codes = np.zeros(len(rows), np.int64)
    unknown = np.zeros(len(rows), bool)
    for role, (bit, alike) in _TRACK_ROLES.items():
        seen = {family for column in alike for family in rows[column].filter(train).unique().to_pylist()}
        unseen = set(rows[role].drop_null().unique().to_pylist()) - seen
        codes |= descend(among(rows[role], unseen), parents) << bit
        unknown |= descend(among(rows[role], [UNKNOWN]), parents)
    codes[unknown] = len(_TRACKS)
    return pc.take([*_TRACKS, UNKNOWN], pa.array(codes, mask=~among(rows["split"], ["test"])))
