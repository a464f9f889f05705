"""The quality figures of docs/training.md: build, train, export, score, calibrate and evaluate.

python benchmarks/detectors/study.py english|thai-english DATA FOLDER [--split test]

A step whose output is already in FOLDER is skipped. Results are for dev unless --split says otherwise.
"""

import argparse
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from tables import false_positives, flips, recalls

import corpus
from corpus import models, thai
from corpus.build import build
from corpus.cli.bars import Bars
from corpus.eval import attach, calibrate, compare
from corpus.eval.predictions import PredictionsMeta, write_predictions
from corpus.models.detectors.stack import fit_blend
from corpus.models.scoring import predict_all
from corpus.models.training.examples import read_rows
from corpus.releases import Release

HERE = Path(__file__).parent
CALIBRATION = {"english": {"min_humans": 600}, "thai-english": {"pool_th_en": True}}
open_detector = cache(models.open_detector)


progress = Bars()


def frozen(study: str, data: Path, folder: Path) -> Release:
    if not (folder / "releases" / "v1").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "data").exists():
            (folder / "data").symlink_to(data.resolve())
        shutil.copy(HERE / f"{study}.toml", folder / "corpus.toml")
        build(folder)
        corpus.freeze("v1", folder, accept_shortcuts=True)
    return corpus.open_release("v1", folder)


def make_detectors(study: str, release: Release, folder: Path) -> None:
    student = models.load_config(HERE / f"{study}.train.toml")
    for name, config in {
        "student": student,
        "tfidf": models.load_config(base="tfidf", cohorts=student.cohorts),
    }.items():
        if not (folder / name).exists():
            models.train(release, config, folder / name, progress)
    for precision in ("int8", "fp32"):
        if not (folder / precision).exists():
            models.export(folder / "student", folder / precision, precision)


def scored(model: Path, release: Release, splits: list[str]) -> Path:
    """As `corpus score`, but a split at a time, and of calibration only the humans."""
    detector, parts = open_detector(model), []
    for split in dict.fromkeys(splits):
        part = model.with_name(f"{model.name}.{split}.parquet")
        if not part.exists():
            rows = release.read(split, ["id", "text", "provenance"])
            rows = rows.filter(pc.field("provenance") == "human") if split == "calibration" else rows
            write_predictions(
                predict_all(detector, rows["text"], progress).add_column(0, "id", rows["id"]), part
            )
        parts.append(pq.read_table(part))
    meta = PredictionsMeta(
        model_hash=detector.model_hash, runtime=detector.runtime, text_rules=thai.TEXT_RULES
    )
    write_predictions(pa.concat_tables(parts), model.with_suffix(".parquet"), meta)
    return model.with_suffix(".parquet")


def stacked(members: list[Path], release: Release, out: Path) -> Path:
    """What `corpus stack` and `corpus score` would give, from scores that are already there."""
    tables = [pq.read_table(member) for member in members]
    ids, scores = tables[0]["id"], np.column_stack([table["score"] for table in tables])
    dev = read_rows(release, "dev", models.Config(base="stack"))
    blend = fit_blend(scores[pc.index_in(dev.table["id"], ids.combine_chunks())], dev.labels)
    write_predictions(pa.table({"id": ids, "score": blend.apply(scores)}), out)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=CALIBRATION)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--flips-on", choices=["dev", "test"], help="the split that fp32 scores too")
    options = parser.parse_args()
    folder, release = options.folder, frozen(options.study, options.data, options.folder)
    make_detectors(options.study, release, folder)
    splits = ["dev", "calibration", options.split, options.flips_on or "dev"]
    files = {name: scored(folder / name, release, splits) for name in ("tfidf", "int8")}
    files["stack"] = stacked(list(files.values()), release, folder / "stack.parquet")
    policies = {name: calibrate(release, file, **CALIBRATION[options.study]) for name, file in files.items()}
    attach(policies["int8"], folder / "int8")
    flags = false_positives(release, options.split, files, policies, folder)
    recalls(options.study, release, options.split, flags)
    if options.flips_on:
        pair = files["int8"], scored(folder / "fp32", release, [options.flips_on])
        flips(compare(release, *pair, policies_a=[policies["int8"]], exports=True, split=options.flips_on))


if __name__ == "__main__":
    main()
