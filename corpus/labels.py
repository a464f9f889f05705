"""The labels of rows. The catalog's `labels` view says the same in SQL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.columns import Floats, among, mask, positions
from corpus.schema import AI_EDITED_HUMAN, LABELS, MAX_HUMAN_EDIT_RATIO, PROVENANCES, REWRITTEN_AI


def class_labels(provenance: pa.ChunkedArray) -> dict[str, pa.ChunkedArray]:
    """Each policy's label by class alone, as releases of format 1 store them."""
    classes = pc.index_in(provenance, value_set=pa.array(PROVENANCES))
    return {policy: pa.array(labels, pa.int8()).take(classes) for policy, labels in LABELS.items()}


def label_columns(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Each policy's labels. A heavy edit of a human text, or one of unknown size, is null and never 0."""
    light = mask(pc.less_equal(rows["total_edit_ratio"], MAX_HUMAN_EDIT_RATIO))
    heavy = among(rows["provenance"], [AI_EDITED_HUMAN]) & ~light
    return {
        policy: pc.if_else(pa.array(heavy & among(labels, [0])), None, labels)
        for policy, labels in class_labels(rows["provenance"]).items()
    }


def total_edit_ratios(rows: pa.Table) -> Floats:
    """Edit ratios summed up each row's chain, since many light edits make a heavy one.

    Perturbations add nothing. The sum is NaN where an edit's size is unknown.
    """
    parents = positions(rows["parent_id"], rows["id"])
    edited = among(rows["provenance"], [AI_EDITED_HUMAN, REWRITTEN_AI])
    by_rule = mask(rows["perturbed"]) & (parents >= 0)
    own = np.where(edited & ~by_rule, np.asarray(rows["edit_ratio"].fill_null(np.nan)), 0.0)
    total = own.copy()
    above = parents.copy()
    while (climbing := above >= 0).any():
        total[climbing] += own[above[climbing]]
        above[climbing] = parents[above[climbing]]
    return total
