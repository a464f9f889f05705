"""`corpus train`: from a release and settings to a detector of any trainable kind."""

from collections.abc import Sequence
from functools import reduce
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from corpus.errors import InputError, require
from corpus.eval.fingerprints import Fingerprints
from corpus.eval.metrics.failures import main_class_gaps
from corpus.files import check_new_folder
from corpus.models.detectors.kinds import KINDS, function_at
from corpus.models.detectors.manifest import Manifest, read_fingerprints
from corpus.models.training.config import Config
from corpus.models.training.examples import Rows, read_rows
from corpus.progress import SILENT, Progress
from corpus.recipe import Ray
from corpus.releases import Release, open_release


class TrainingRun(NamedTuple):
    """All that the trainer of a kind is given."""

    release: Release
    train: Rows
    dev: Rows
    config: Config
    out: Path
    #: How the detector was made, for its manifest. The trainer adds to it.
    record: dict[str, Any]
    progress: Progress
    #: Where a probe's model reads the texts, if not in this process.
    ray: Ray | None = None

    def fingerprints(self) -> Fingerprints:
        """Of the training rows, and of what the base model and the teacher were trained on."""
        return fingerprints_of(self.release, self.train, [self.config.base, self.config.teacher])


def fingerprints_of(release: Release, rows: Rows, models: Sequence[str | Path | None]) -> Fingerprints:
    """Of these rows, and of all that these other detectors were trained on."""
    inherited = filter(None, map(read_fingerprints, models))
    return reduce(Fingerprints.joined, inherited, Fingerprints.of(rows.table, release.sha256))


def train(
    release: str | Path | Release,
    config: Config,
    out: str | Path,
    progress: Progress = SILENT,
    ray: Ray | None = None,
) -> Manifest:
    """Train on `train`, select on `dev`, and write the detector to `out`. An interrupted run resumes.

    With `ray`, the default detector's model reads the texts on the workers of that cluster.
    """
    release = open_release(release)
    out = Path(out)
    check_new_folder(out)
    if ray and config.kind != "probe":
        raise InputError(
            "Only the default detector reads on Ray. To tune on several GPUs, use `accelerate launch`."
        )
    if config.kind == "encoder":
        require("accelerate", "train", "Training an encoder")
    if config.kind == "probe":
        require("torch", "train", "Training a detector")
    rows = read_rows(release, "train", config)
    dev = read_rows(release, "dev", config)
    record = describe(release) | {"config": config.model_dump(mode="json"), "train": rows.counts}
    for gap in main_class_gaps(rows.table):
        progress.note(gap)
    trainer = function_at(str(KINDS[config.kind].trainer))
    manifest: Manifest = trainer(TrainingRun(release, rows, dev, config, out, record, progress, ray))
    return manifest


def describe(release: Release) -> dict[str, Any]:
    """What a detector was made from, and with."""
    packages = ("provenance-corpus", "torch", "transformers", "tokenizers", "scikit-learn")
    return {
        "release": release.name,
        "release_sha256": release.sha256,
        "recipe": release.manifest.get("recipe"),
        "packages": {name: version(name) for name in packages},
    }
