"""Each row's class, and whether what else the row says agrees with it."""

import numpy as np

from corpus.recipe import Source
from corpus.records import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, PROVENANCES, RAW_AI
from corpus.sources.ledger import Ledger
from corpus.sources.values import PERTURBATIONS

_CLASSES = f"{', '.join(PROVENANCES[:-1])} or {PROVENANCES[-1]}"


def settle_classes(ledger: Ledger, source: Source) -> None:
    """Nothing is taken for human while anything suggests otherwise."""
    _fill_in(ledger, source)
    ledger.reject(
        ledger.has("provenance") & ~ledger.among("provenance", *PROVENANCES),
        "bad_provenance",
        lambda row: (
            f'provenance is "{ledger.value("provenance", row)}". Write {_CLASSES}, '
            f'or set classes = {{ "{ledger.value("provenance", row)}" = "..." }}'
        ),
    )
    # The model named beside an edited human text can only be its editor.
    edited = ledger.among("provenance", AI_EDITED_HUMAN) & ledger.has("generator") & ~ledger.has("rewriter")
    ledger.set("rewriter", edited, ledger["generator"])
    ledger.set("generator", edited, None)
    perturbed = ledger.among("method", *PERTURBATIONS)
    rewritten = ledger.has("rewriter") & ~ledger.among("rewriter", HUMAN) & ~perturbed
    contradictions = {
        "a text of human origin has no generator": ledger.among("provenance", HUMAN, AI_EDITED_HUMAN)
        & ledger.has("generator"),
        "a human text that a model rewrote is ai_edited_human": ledger.among("provenance", HUMAN) & rewritten,
        "an AI text that was changed is rewritten_ai": ledger.among("provenance", RAW_AI)
        & (ledger.has("rewriter") | perturbed),
    }
    for detail, rows in contradictions.items():
        ledger.reject(rows, "bad_provenance", detail)
    ledger.set("rewriter", perturbed & ~ledger.has("rewriter"), ledger["method"])


def _fill_in(ledger: Ledger, source: Source) -> None:
    unstated = ~ledger.has("provenance")
    if source.provenance:
        ledger.set("provenance", unstated, source.provenance)
    elif source.role != "benchmark":
        files = ledger["file"].indices.to_numpy()
        signs = (
            ledger.has("provenance") | ledger.has("generator") | ledger.has("rewriter") | ledger.has("parent")
        )
        doubtful = np.isin(files, files[signs]) | bool(
            source.format or source.generator or source.columns.get("provenance")
        )
        mend = (
            'Set role = "benchmark" for an unlabelled test set'
            if source.format
            else f"Write {_CLASSES}, or set provenance for the whole source"
        )
        ledger.reject(unstated & doubtful, "bad_provenance", f"the row has no provenance. {mend}")
        ledger.set("provenance", unstated & ~doubtful, HUMAN)
    if source.generator:
        first = ledger.among("provenance", *AI_ORIGIN) & ~ledger.has("parent")
        ledger.set("generator", first & ~ledger.has("generator"), source.generator)
