"""The one table of the kinds of detector that this package writes. A kind's module loads when it is used."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Final, NamedTuple


class Kind(NamedTuple):
    """Where the functions of a kind are, as `module:function` below `corpus.models`."""

    #: (folder, manifest) -> Detector
    opener: str
    #: (TrainingRun) -> Manifest
    trainer: str | None = None
    #: (source folder, its manifest, output folder, precision, size limit) -> Manifest
    exporter: str | None = None


KINDS: Final = {
    "probe": Kind(
        "detectors.probe:open_probe",
        "training.probe_run:train_probe",
        "exports.probe_export:export_probe",
    ),
    "probe_onnx": Kind("detectors.onnx_runtime:open_probe_export"),
    "encoder": Kind(
        "detectors.network:open_encoder",
        "training.encoder_run:train_encoder",
        "exports.exporting:export_encoder",
    ),
    "tfidf": Kind("detectors.tfidf:open_tfidf", "detectors.tfidf:train_tfidf"),
    "stack": Kind("detectors.stack:open_stack"),
    "onnx": Kind("detectors.onnx_runtime:open_export"),
}


def function_at(place: str) -> Callable[..., Any]:
    """The function that an entry of the table names."""
    function: Callable[..., Any] = resolve_name(f"corpus.models.{place}")
    return function
