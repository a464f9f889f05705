"""The audit of a set of rows, as the JSON that a manifest stores."""

import numpy as np
import pyarrow as pa

from corpus.audit.balance import class_gaps
from corpus.audit.findings import Audit
from corpus.audit.shortcuts import find_shortcuts
from corpus.catalog import counts
from corpus.columns import with_columns
from corpus.gates.admission import word_lengths
from corpus.long_columns import without_long
from corpus.recipe import Recipe
from corpus.sources import count_contacts, license_terms
from corpus.splits.assignment import uneven_strata
from corpus.thai import LENGTH_EDGES


def audit_rows(rows: pa.Table, rejections: pa.Table, recipe: Recipe, column: str = "text") -> Audit:
    """Everything but leaks, which `verify` finds. `column` is what the shortcut probe reads."""
    contacts = count_contacts(rows["text"])
    light = with_columns(
        without_long(rows),
        bucket=_buckets(rows),
        emails=contacts["emails"],
        phones=contacts["phones"],
    )
    with counts.counting(texts=light, rejections=rejections) as count:
        return {
            "balance": {
                name: count(name) for name in ("classes", "languages", "lengths", "sources", "tracks")
            },
            "groups": count("groups")[0],
            "rejections": count("rejections"),
            "uneven_strata": uneven_strata(light, recipe),
            "calibration": counts.calibration(count),
            "human_cutoff": recipe.text.human_cutoff.isoformat(),
            "dates": count("dates", recipe.text.human_cutoff.isoformat()),
            "licenses": [entry | {"terms": license_terms(entry["license"])} for entry in count("licenses")],
            "contacts": count("contacts"),
            "class_gaps": class_gaps(light),
            "shortcuts": find_shortcuts(rows, column),
            "violations": [],
            "unchecked": [],
        }


def _buckets(rows: pa.Table) -> pa.Array:
    lengths = word_lengths(rows)
    names = [f"{low} to {high - 1}" for low, high in zip((0, *LENGTH_EDGES), LENGTH_EDGES, strict=False)]
    return pa.array([*names, f"{LENGTH_EDGES[-1]} or more"]).take(
        np.searchsorted(LENGTH_EDGES, lengths, "right")
    )
