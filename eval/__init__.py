"""Calibration and evaluation of any detector, from a release and a file of predictions."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.eval.comparison import compare
    from corpus.eval.display.evaluation_report import write_report
    from corpus.eval.evaluation import evaluate
    from corpus.eval.raid import evaluate_raid, write_submission
    from corpus.eval.results import Targets
    from corpus.eval.thresholds.calibration import attach, calibrate
    from corpus.eval.thresholds.policy import Policy, load_policy

__all__ = [
    "Policy",
    "Targets",
    "attach",
    "calibrate",
    "compare",
    "evaluate",
    "evaluate_raid",
    "load_policy",
    "write_report",
    "write_submission",
]
__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "thresholds.calibration": ["attach", "calibrate"],
        "comparison": ["compare"],
        "evaluation": ["evaluate"],
        "thresholds.policy": ["Policy", "load_policy"],
        "raid": ["evaluate_raid", "write_submission"],
        "display.evaluation_report": ["write_report"],
        "results": ["Targets"],
    },
)
