"""Training a probe within a time limit, from a release's rows to a calibrated folder."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
from safetensors.torch import save_file
from scipy.special import expit

from corpus import thai
from corpus.columns import Floats, Integers, among, codes, pick
from corpus.errors import InputError
from corpus.eval.thresholds.buckets import DEFAULT_AIM, Aim
from corpus.files import new_folder
from corpus.json_records import write_record
from corpus.labels import total_edit_ratios
from corpus.models.default_policy import calibration_texts, write_default_policy
from corpus.models.detectors.detector import BINARY, TERNARY, Detector, Outputs
from corpus.models.detectors.manifest import TOKENIZER, Manifest, seal
from corpus.models.detectors.network import HEAD, best_device
from corpus.models.detectors.probe import BASE_IDS, READING, open_probe
from corpus.models.detectors.probe_outputs import KINDS_FILE, KindNames
from corpus.models.detectors.state_cache import StateCache
from corpus.models.scoring import predict_all
from corpus.models.training.balance import reading_order, weighted_order
from corpus.models.training.config import Distillation
from corpus.models.training.examples import dev_result
from corpus.models.training.precision import learning_dtype
from corpus.models.training.probe_base import Base, choose_base
from corpus.models.training.probe_fitting import Examples, FittedHead, fit_head, term_matrix
from corpus.models.training.teacher import Teacher, open_teacher
from corpus.models.training.trainer import TrainingRun
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, HUMAN, THAI_LANGUAGES

#: The shares of the time by which the reading of each split ends. The rest is for fitting.
TRAIN_ENDS: Final = 0.5
DEV_ENDS: Final = 0.55
EDITS_END: Final = 0.6
CALIBRATION_ENDS: Final = 0.9
#: What is read however slow the machine, since less would give no detector.
FEWEST_TRAIN: Final = 128
FEWEST_DEV: Final = 32
FEWEST_CLUSTERS: Final = 8
#: More would add little, and the fit's memory grows with the square of the rows.
MOST_TRAIN: Final = 20_000
MOST_EDITS: Final = 1_000
MOST_CALIBRATION: Final = 30_000
#: The rows that the lexical model learns from, for each minute and in all.
LEXICAL_ROWS_A_MINUTE: Final = 5_000
MOST_LEXICAL_ROWS: Final = 300_000


@dataclass(frozen=True)
class Reader:
    """Has the base model read texts into the cache, until a share of the time is up."""

    run: TrainingRun
    base: Base
    cache: StateCache
    started: float

    def read(
        self, name: str, rows: pa.Table, fewest: int, ends: float, teacher: Teacher | None = None
    ) -> Any:
        """The states of the first rows: `fewest` of them, and as many more as there is time for.

        A teacher reads each of them too, within the same time.
        """
        deadline = self.started + ends * self.run.config.probe.minutes * 60
        step = (16 if best_device().type == "cpu" else 256) * self.cache.worker_count
        self.run.progress.stage(f"Reading {name}", len(rows))
        parts = []
        for start in range(0, len(rows), step):
            if start >= fewest and time.monotonic() > deadline:
                break
            texts = rows["text"][start : start + step]
            parts.append(self.cache.states(self.base.tokens(texts)))
            if teacher:
                teacher.learn(thai.canonical_array(texts).to_pylist())
            self.run.progress.update(start + len(parts[-1]))
        return np.concatenate(parts)


def train_probe(run: TrainingRun) -> Manifest:
    started = time.monotonic()
    base = choose_base(run.config, run.train.table)
    reader = Reader(run, base, StateCache(base.reading, run.ray), started)
    examples = _examples(run, _for_train(reader))
    dev = _in_order(run.dev.table.filter(~among(run.dev.table["provenance"], [AI_EDITED_HUMAN])), run)
    dev = dev[: len(reader.read("dev", dev[: run.config.dev_limit], FEWEST_DEV, DEV_ENDS))]
    aim = replace(DEFAULT_AIM, seed=run.config.seed)
    humans, edits = calibration_texts(run.release)
    edits = _edits_in_time(edits, run, reader)
    humans = _humans_in_time(humans, reader, aim)
    run.progress.stage("Fitting")
    head = fit_head(examples)
    record = run.record | {"base": Path(base.reading.base).name, "base_revision": base.reading.revision}
    record |= {"rows_read": len(examples.states), "lexical_rows": len(examples.rows), "choices": head.record}
    with new_folder(run.out) as folder:
        _save(folder, base, head)
        manifest = Manifest(kind="probe", labels=TERNARY if head.is_ternary else BINARY)
        result = _on_dev(open_probe(folder, manifest), dev)
        record |= {"dev": result, "history": [result], "seconds": round(time.monotonic() - started, 2)}
        manifest = seal(folder, manifest.model_copy(update={"training": record}), run.fingerprints())
        write_default_policy(folder, run.release, humans, edits, aim, run.progress)
    return manifest


def _for_train(reader: Reader) -> Reader:
    """A reader in the precision of learning. Ray's workers hold one model, so they read every split alike."""
    if reader.run.ray:
        return reader
    return replace(reader, cache=StateCache(reader.base.reading, dtype=learning_dtype(reader.run.config)))


def _in_order(rows: pa.Table, run: TrainingRun) -> pa.Table:
    order = reading_order(rows, np.zeros(len(rows), bool), np.ones(len(rows)), run.config.seed)
    return pick(rows, order)


def _examples(run: TrainingRun, reader: Reader) -> Examples:
    config = run.config
    table = run.train.table
    edited = among(table["provenance"], [AI_EDITED_HUMAN])
    light = edited & (total_edit_ratios(table) <= config.max_edit_ratio)
    order = reading_order(table, light, run.train.weights, config.seed)
    wanted = min(config.probe.rows or MOST_TRAIN, len(order))
    order = order[
        : max(min(math.ceil(config.probe.minutes * LEXICAL_ROWS_A_MINUTE), MOST_LEXICAL_ROWS), wanted)
    ]
    rows = pick(table, order)
    terms = term_matrix(reader.base.tokens(rows["text"]))
    teacher = open_teacher(config, BINARY) if config.teacher else None
    states = reader.read("train", rows[:wanted], config.probe.rows or FEWEST_TRAIN, TRAIN_ENDS, teacher)
    read = rows[: len(states)]
    _check_enough(read)
    taught = _taught(teacher, read, config.distillation) if teacher else None
    rows = rows.drop_columns(["text"])
    return Examples(rows, light[order], run.train.weights[order], terms, states, taught)


def _check_enough(rows: pa.Table) -> None:
    for name, provenances in (("human", [HUMAN]), ("AI", AI_ORIGIN)):
        clusters = len(rows["cluster_id"].filter(among(rows["provenance"], provenances)).unique())
        if clusters < FEWEST_CLUSTERS:
            raise InputError(
                f"Training read {name} texts from only {clusters} clusters of train, and needs {FEWEST_CLUSTERS}. "
                "Add such texts to the recipe."
            )


def _taught(teacher: Teacher, rows: pa.Table, settings: Distillation) -> Floats:
    """Each row's label, moved towards the teacher's softened probability."""
    scores = Outputs.of_logits(teacher.logits(thai.canonical_array(rows["text"]).to_pylist())).scores
    labels = among(rows["provenance"], AI_ORIGIN)
    return np.asarray((1 - settings.weight) * labels + settings.weight * expit(scores / settings.temperature))


def _edits_in_time(rows: pa.Table, run: TrainingRun, reader: Reader) -> pa.Table:
    if not len(rows):
        return rows
    rows = pick(rows, weighted_order(rows, np.ones(len(rows)), run.config.seed))
    return rows[: len(reader.read("light edits", rows[:MOST_EDITS], FEWEST_DEV, EDITS_END))]


def _humans_in_time(rows: pa.Table, reader: Reader, aim: Aim) -> pa.Table:
    """A seeded sample of as many as there is time to read, with the languages and clusters taking turns."""
    if not len(rows):
        return rows
    rows = pick(rows, weighted_order(rows, np.ones(len(rows)), aim.seed))
    is_thai = among(rows["language"], THAI_LANGUAGES)
    rows = pick(rows, np.lexsort((_turns(is_thai.astype(int)), _turns(codes(rows["cluster_id"])))))
    # A few of the humans are in no supported language, or share a cluster.
    fewest = math.ceil(1.1 * aim.needed) * len(np.unique(is_thai))
    return rows[: len(reader.read("calibration", rows[:MOST_CALIBRATION], fewest, CALIBRATION_ENDS))]


def _turns(keys: Integers) -> Integers:
    """For each row, how many earlier rows have its key."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


def _save(folder: Path, base: Base, head: FittedHead) -> None:
    save_file(head.tensors, folder / HEAD)
    write_record(folder / READING, base.reading)
    write_record(folder / KINDS_FILE, KindNames(kinds=tuple(head.kinds)))
    (folder / TOKENIZER).write_text(base.tokenizer_json, encoding="utf-8")
    if base.base_ids is not None:
        np.save(folder / BASE_IDS, base.base_ids)


def _on_dev(detector: Detector, dev: pa.Table) -> dict[str, float]:
    scores = np.asarray(predict_all(detector, dev["text"])["score"], float)
    return {"rows": len(dev), **dev_result(among(dev["provenance"], AI_ORIGIN), scores)}
