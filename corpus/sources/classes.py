"""Each row's class, and whether what else the row says agrees with it."""

import numpy as np

from corpus.recipe import Source
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, PERTURBATIONS, PROVENANCES, RAW_AI
from corpus.sources.entries import Entries

_CLASSES = f"{', '.join(PROVENANCES[:-1])} or {PROVENANCES[-1]}"


def settle_classes(entries: Entries, source: Source) -> None:
    """Nothing is taken for human while anything suggests otherwise."""
    _fill_in(entries, source)
    entries.reject(
        entries.has("provenance") & ~entries.among("provenance", *PROVENANCES),
        "bad_provenance",
        lambda row: (
            f'provenance is "{entries.value("provenance", row)}". Write {_CLASSES}, '
            f'or set classes = {{ "{entries.value("provenance", row)}" = "..." }}'
        ),
    )
    # The model named beside an edited human text can only be its editor.
    edited = (
        entries.among("provenance", AI_EDITED_HUMAN) & entries.has("generator") & ~entries.has("rewriter")
    )
    entries.set("rewriter", edited, entries["generator"])
    entries.set("generator", edited, None)
    perturbed = entries.among("method", *PERTURBATIONS)
    rewritten = entries.has("rewriter") & ~entries.among("rewriter", HUMAN) & ~perturbed
    contradictions = {
        "a text of human origin has no generator": entries.among("provenance", HUMAN, AI_EDITED_HUMAN)
        & entries.has("generator"),
        "a human text that a model rewrote is ai_edited_human": entries.among("provenance", HUMAN)
        & rewritten,
        "an AI text that was changed is rewritten_ai": entries.among("provenance", RAW_AI)
        & (entries.has("rewriter") | perturbed),
    }
    for detail, rows in contradictions.items():
        entries.reject(rows, "bad_provenance", detail)
    entries.set("rewriter", perturbed & ~entries.has("rewriter"), entries["method"])


def _fill_in(entries: Entries, source: Source) -> None:
    unstated = ~entries.has("provenance")
    if source.provenance:
        entries.set("provenance", unstated, source.provenance)
    elif source.role != "benchmark":
        files = entries["file"].indices.to_numpy()
        signs = (
            entries.has("provenance")
            | entries.has("generator")
            | entries.has("rewriter")
            | entries.has("parent")
        )
        doubtful = np.isin(files, files[signs]) | bool(
            source.format or source.generator or source.columns.get("provenance")
        )
        mend = (
            'Set role = "benchmark" for an unlabelled test set'
            if source.format
            else f"Write {_CLASSES}, or set provenance for the whole source"
        )
        entries.reject(unstated & doubtful, "bad_provenance", f"the row has no provenance. {mend}")
        entries.set("provenance", unstated & ~doubtful, HUMAN)
    if source.generator:
        first = entries.among("provenance", *AI_ORIGIN) & ~entries.has("parent")
        entries.set("generator", first & ~entries.has("generator"), source.generator)
