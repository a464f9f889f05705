"""Training, exporting and running detectors. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus.models.config import Config, load_config
    from corpus.models.exporting import export
    from corpus.models.loading import open_detector
    from corpus.models.measuring import measure_export
    from corpus.models.scoring import predict, score
    from corpus.models.stack import fit_stack
    from corpus.models.training import train
    from corpus.models.verdicts import CalibratedDetector

__all__ = [
    "CalibratedDetector",
    "Config",
    "export",
    "fit_stack",
    "load_config",
    "measure_export",
    "open_detector",
    "predict",
    "score",
    "train",
]
_MODULES = {
    "CalibratedDetector": "verdicts",
    "Config": "config",
    "export": "exporting",
    "fit_stack": "stack",
    "load_config": "config",
    "measure_export": "measuring",
    "open_detector": "loading",
    "predict": "scoring",
    "score": "scoring",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
