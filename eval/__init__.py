"""Calibration and evaluation of any detector, from a release and a file of predictions."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.eval.calibration import attach, calibrate
    from corpus.eval.comparison import compare
    from corpus.eval.evaluation import evaluate
    from corpus.eval.policy import Policy, load_policy
    from corpus.eval.raid_files import evaluate_raid, write_submission
    from corpus.eval.report import write_report
    from corpus.eval.results import Gates

__all__ = [
    "Gates",
    "Policy",
    "attach",
    "calibrate",
    "compare",
    "evaluate",
    "evaluate_raid",
    "load_policy",
    "write_report",
    "write_submission",
]
__getattr__ = lazy_names(
    __name__,
    {
        "calibration": ["attach", "calibrate"],
        "comparison": ["compare"],
        "evaluation": ["evaluate"],
        "policy": ["Policy", "load_policy"],
        "raid_files": ["evaluate_raid", "write_submission"],
        "report": ["write_report"],
        "results": ["Gates"],
    },
)
