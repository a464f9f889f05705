"""The English figures of docs/results.md: build, train, export, score, calibrate and evaluate.

python benchmarks/detectors/study.py DATA FOLDER [--split test]

A step whose output is already in FOLDER is skipped. Results are for dev unless --split says otherwise.
"""

import argparse
import shutil
from pathlib import Path

from tables import drift, false_positives, flags_at_equal_cost, recalls
from thinning import thin

import corpus
from corpus import models
from corpus.build import build
from corpus.cli.bars import Bars
from corpus.eval import Policy, attach, calibrate, load_policy
from corpus.eval.thresholds.buckets import DEFAULT_AIM
from corpus.releases import Release

HERE = Path(__file__).parent
SETTINGS = HERE / "english.train.toml"

progress = Bars()


def frozen(study: str, data: Path, folder: Path) -> Release:
    if not (folder / "releases" / "v1").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "data").exists():
            (folder / "data").symlink_to(data.resolve())
        if study == "english":
            thin(data, folder / "thinned")
        shutil.copy(HERE / f"{study}.toml", folder / "corpus.toml")
        build(folder)
        corpus.freeze("v1", folder, accept_shortcuts=True)
    return corpus.open_release("v1", folder)


def make_detectors(release: Release, folder: Path) -> dict[str, Path]:
    """The folders to judge: the baseline, and an export of each of the others."""
    configs = {
        "tfidf": models.load_config(base="tfidf"),
        "default": models.load_config(SETTINGS),
        "small": models.load_config(SETTINGS, "small", teacher=str(folder / "default")),
    }
    for name, config in configs.items():
        if not (folder / name).exists():
            models.train(release, config, folder / name, progress)
        if name != "tfidf" and not (folder / f"{name}-export").exists():
            models.export(folder / name, folder / f"{name}-export")
    if not (folder / "fast").exists():
        models.export(folder / "default", folder / "fast", "int8-dynamic", release=release, progress=progress)
    return {
        "tfidf": folder / "tfidf",
        "default": folder / "default-export",
        "fast": folder / "fast",
        "small": folder / "small-export",
    }


def policy_of(model: Path, release: Release) -> Policy:
    """A probe is calibrated as it is trained. The baseline is calibrated here, with the same settings."""
    if not (model / "policy.json").exists():
        scores = scored(model, release, "calibration")
        attach(calibrate(release, scores, pool_th_en=True, min_humans=DEFAULT_AIM.min_humans), model)
    return load_policy(model)


def scored(model: Path, release: Release, split: str) -> Path:
    file = model.with_name(f"{model.name}.{split}.parquet")
    if not file.exists():
        models.score(model, release, file, [split], progress=progress)
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    options = parser.parse_args()
    folder = options.folder
    release = frozen("english", options.data, folder)
    detectors = make_detectors(release, folder)
    policies = {name: policy_of(model, release) for name, model in detectors.items()}
    files = {name: scored(model, release, options.split) for name, model in detectors.items()}
    flags = false_positives(release, options.split, files, policies, folder)
    recalls(release, options.split, flags)
    print("\nWith each threshold moved to flag 1% of these humans:")
    recalls(release, options.split, flags_at_equal_cost(release, options.split, files))
    drift(release, options.split, files, flags)


if __name__ == "__main__":
    main()
