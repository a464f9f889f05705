"""Calibration and evaluation of any detector, from a release and a file of predictions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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
# Searched in this order on first use, so that a detector which only needs its policy loads little.
_MODULES = ("policy", "calibration", "results", "evaluation", "comparison", "report", "raid_files")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
