"""The English figures of docs/detector-results.md: build, train, export, score, calibrate and evaluate.

python benchmarks/detectors/study.py DATA FOLDER [--split test [--sample SHARE]]

A step whose output is already in FOLDER is skipped. Results are for dev unless --split says otherwise.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tables import false_positives, recalls
from thinning import thin

import corpus
from corpus import models
from corpus.build import build
from corpus.cli.bars import Bars
from corpus.eval import Policy, attach, calibrate, load_policy
from corpus.eval.thresholds.buckets import DEFAULT_AIM
from corpus.files import file_sha256
from corpus.records import digest
from corpus.releases import Release

HERE = Path(__file__).parent
SETTINGS = HERE / "english.train.toml"
EXPORT_CHECKS = 12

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


def test_sample(release: Release, share: float) -> Release:
    """A copy of the release that keeps a seeded share of its test clusters, for a machine that is short of time."""
    path = release.path.with_name("sample")
    if not path.exists():
        shutil.copytree(release.path, path, copy_function=shutil.copyfile)
        rows = pq.read_table(path / "test.parquet")
        kept = [int(digest(cluster), 16) / 16**20 < share for cluster in rows["cluster_id"].to_pylist()]
        pq.write_table(rows.filter(kept), path / "test.parquet")
        files = release.manifest["files"] | {"test.parquet": file_sha256(path / "test.parquet")}
        (path / "manifest.json").write_text(json.dumps(release.manifest | {"name": "sample", "files": files}))
    return corpus.open_release(path)


def make_detectors(release: Release, folder: Path) -> list[str]:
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
    return list(configs)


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


def export_gap(model: Path, texts: pa.ChunkedArray) -> float:
    """The figures are from the trained folder, whose states are cached. This is how far its export differs."""
    sample = texts[:: max(len(texts) // EXPORT_CHECKS, 1)].to_pylist()
    pair = (models.open_detector(one) for one in (model, model.with_name(f"{model.name}-export")))
    ours, theirs = (models.predict(detector, sample)["score"].to_numpy() for detector in pair)
    return float(np.abs(ours - theirs).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--sample", type=float, help="the share of test clusters to judge")
    options = parser.parse_args()
    folder = options.folder
    release = frozen("english", options.data, folder)
    names = make_detectors(release, folder)
    policies = {name: policy_of(folder / name, release) for name in names}
    if options.sample:
        release = test_sample(release, options.sample)
    files = {name: scored(folder / name, release, options.split) for name in names}
    recalls(release, options.split, false_positives(release, options.split, files, policies, folder))
    texts = release.read(options.split, ["text"])["text"]
    for name in names[1:]:
        print(f"The export of {name} differs by {export_gap(folder / name, texts):.1e} at most.")


if __name__ == "__main__":
    main()
