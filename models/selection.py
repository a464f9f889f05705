"""Judging a detector on `dev`."""

from typing import Any, Final

import numpy as np
from sklearn.metrics import roc_auc_score

#: Only the low end of the ROC curve is ever used, but 1% of a dev split is too few humans to choose by.
MAX_FPR: Final = 0.1


def dev_result(is_ai: Any, scores: Any) -> dict[str, float]:
    read = np.isfinite(scores)
    is_ai, scores = is_ai[read], scores[read]
    return {
        "partial_auroc": float(roc_auc_score(is_ai, scores, max_fpr=MAX_FPR)),
        "auroc": float(roc_auc_score(is_ai, scores)),
        "loss": float(np.logaddexp(0, np.where(is_ai, -scores, scores)).mean()),
    }


def best_result(results: list[dict[str, float]]) -> dict[str, float]:
    return max(results, key=lambda result: (result["partial_auroc"], -result["loss"]))
