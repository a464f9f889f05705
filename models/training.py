"""`corpus train`."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from corpus.errors import require
from corpus.models.config import TFIDF, Config
from corpus.models.detector import Progress, silent
from corpus.models.manifest import Manifest, check_free
from corpus.models.rows import read_rows
from corpus.releases import Release, open_release


def train(
    release: str | Path | Release, config: Config, out: str | Path, progress: Progress = silent
) -> Manifest:
    """Train on `train`, select on `dev`, and write the detector to `out`. An interrupted run resumes."""
    release, out = open_release(release), Path(out)
    check_free(out)
    if config.base != TFIDF:
        require("accelerate", "train", "Training an encoder")
    rows, dev = read_rows(release, "train", config), read_rows(release, "dev", config)
    record = describe(release) | {"config": config.model_dump(mode="json"), "train": rows.counts}
    if config.base == TFIDF:
        from corpus.models.tfidf import fit_tfidf

        return fit_tfidf(rows, dev, config, out, record, progress)
    from corpus.models.fine_tuning import fine_tune

    return fine_tune(release, rows, dev, config, out, record, progress)


def describe(release: Release) -> dict[str, Any]:
    """What a detector was made from, and with."""
    packages = ("provenance-corpus", "torch", "transformers", "tokenizers", "scikit-learn")
    return {
        "release": release.name,
        "release_sha256": release.sha256,
        "recipe": release.manifest.get("recipe"),
        "packages": {name: version(name) for name in packages},
    }
