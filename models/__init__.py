"""Training, exporting and running detectors. Each name is imported when it is first used."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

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
__getattr__ = lazy_names(
    __name__,
    {
        "config": ["Config", "load_config"],
        "exporting": ["export"],
        "loading": ["open_detector"],
        "measuring": ["measure_export"],
        "scoring": ["predict", "score"],
        "stack": ["fit_stack"],
        "training": ["train"],
        "verdicts": ["CalibratedDetector"],
    },
)
