"""Training, exporting and running detectors. Each name is imported when it is first used."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.models.detectors.lookup import open_detector
    from corpus.models.detectors.published import adopt
    from corpus.models.detectors.stack import fit_stack
    from corpus.models.exports.exporting import export
    from corpus.models.exports.footprint import measure_export
    from corpus.models.recalibration import recalibrate
    from corpus.models.scoring import predict, score
    from corpus.models.training.config import Config, load_config
    from corpus.models.training.trainer import train
    from corpus.models.verdicts import CalibratedDetector

__all__ = [
    "CalibratedDetector",
    "Config",
    "adopt",
    "export",
    "fit_stack",
    "load_config",
    "measure_export",
    "open_detector",
    "predict",
    "recalibrate",
    "score",
    "train",
]
__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "training.config": ["Config", "load_config"],
        "exports.exporting": ["export"],
        "detectors.lookup": ["open_detector"],
        "exports.footprint": ["measure_export"],
        "recalibration": ["recalibrate"],
        "detectors.published": ["adopt"],
        "scoring": ["predict", "score"],
        "detectors.stack": ["fit_stack"],
        "training.trainer": ["train"],
        "verdicts": ["CalibratedDetector"],
    },
)
