"""The thresholds that `train` and `export` give a detector when nobody says how."""

from pathlib import Path

import pyarrow as pa

from corpus.eval.joining import Scored, read_rows
from corpus.eval.predictions import SEEN
from corpus.eval.thresholds.buckets import DEFAULT_AIM, Aim
from corpus.eval.thresholds.calibration import (
    HUMAN_COLUMNS,
    TooFewHumansError,
    describe_policy,
    fit_policy,
    light_edits,
    plain_humans,
    spare_light_edits,
)
from corpus.eval.thresholds.policy import POLICY_FILE
from corpus.models.detectors.lookup import open_detector
from corpus.models.detectors.manifest import read_fingerprints
from corpus.models.scoring import describe_scores, predict_all
from corpus.progress import SILENT, Progress
from corpus.releases import Release


def calibration_texts(release: Release) -> tuple[pa.Table, pa.Table]:
    """The humans and the lightly edited humans of the calibration split, with their texts."""
    humans = plain_humans(read_rows(release, "calibration", [*HUMAN_COLUMNS, "text"]))
    return humans, light_edits(release, ["text"])


def write_default_policy(
    folder: Path,
    release: Release,
    humans: pa.Table,
    edits: pa.Table,
    aim: Aim = DEFAULT_AIM,
    progress: Progress = SILENT,
) -> None:
    """Calibrate the detector in `folder` on its own scores for these rows. With too few, a note says so."""
    detector = open_detector(folder)
    about = describe_policy(aim, describe_scores(detector), release.name, release.sha256)
    about |= spare_light_edits(predict_all(detector, edits["text"], progress))
    predictions = predict_all(detector, humans["text"], progress)
    if (trained_on := read_fingerprints(folder)) is not None:
        seen = trained_on.seen(humans["text"], release.sha256)
        predictions = predictions.append_column(SEEN, pa.array(seen, pa.bool_()))
    try:
        fit_policy(Scored(humans, predictions), aim, about).save(folder / POLICY_FILE)
    except TooFewHumansError as error:
        progress.note(
            f"The detector has no thresholds yet. {error} `corpus recalibrate` takes any human texts."
        )
