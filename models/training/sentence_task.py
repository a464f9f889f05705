"""Learning sentence labels from all the versions of a human text at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn import functional

from corpus.errors import InputError
from corpus.eval.metrics.sentences import label_sentences
from corpus.models.detectors.detector import Detector
from corpus.models.detectors.network import Network
from corpus.models.detectors.windows import Windower
from corpus.models.training import losses
from corpus.models.training.config import Config
from corpus.models.training.examples import Draw, Rows
from corpus.releases import Release
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN

#: One version of a text: `text`, `weight`, and each sentence's `labels` and `origins`.
Version = dict[str, Any]


class SentenceTask:
    def __init__(self, release: Release, train: Rows, dev: Rows, windower: Windower, config: Config) -> None:
        self.windower = windower
        self.config = config
        self.groups = _edited_groups(release, train, "train")
        self.size = len(self.groups)
        groups = _edited_groups(release, dev, "dev")
        order = np.random.default_rng(config.seed).permutation(len(groups))
        self._dev = [version for place in order for version in groups[place]][: config.dev_limit]

    def draw(self, epoch: int, count: int) -> list[Draw]:
        order = np.random.default_rng([self.config.seed, epoch]).permutation(self.size)
        return [Draw(int(group), 0.0, 1.0) for group in order[:count]]

    def loss(self, network: Network, draws: Sequence[Draw]) -> Tensor:
        return torch.stack([self._group_loss(network, self.groups[draw.row]) for draw in draws]).mean()

    def _group_loss(self, network: Network, versions: list[Version]) -> Tensor:
        cut = self.windower.windows([version["text"] for version in versions])
        windows = [window for found in cut for window in found]
        rows = zip(network.read(windows), windows, strict=True)
        logits = torch.cat([row[: len(window.pieces)] for row, window in rows])
        facts = [
            (version["labels"][number], version["origins"][number], version["weight"])
            for version, found in zip(versions, cut, strict=True)
            for window in found
            for number, _, _ in window.pieces
        ]
        labels, origins, weights = logits.new_tensor(facts).T
        edited, human = torch.nonzero(sentence_pairs(labels, origins), as_tuple=True)
        terms = self.config.losses
        contrast = losses.outranking(logits[edited], logits[human], terms.margin)
        return (
            functional.binary_cross_entropy_with_logits(logits, labels, weights)
            + terms.sentence_pairs * contrast
        )

    def judge(self, detector: Detector, share: slice) -> tuple[Any, Any]:
        versions = self._dev[share]
        marks = detector.predict([version["text"] for version in versions]).sentences or []
        labels = [label == 1 for version in versions for label in version["labels"]]
        return np.array(labels, bool), np.concatenate([[], *marks])


def sentence_pairs(labels: Tensor, origins: Tensor) -> Tensor:
    """True where the row's sentence is an edited version, and the column's a human one, of one original."""
    same = (origins[:, None] == origins) & (origins >= 0)
    return same & (labels[:, None] == 1) & (labels == 0)


def _edited_groups(release: Release, rows: Rows, split: str) -> list[list[Version]]:
    """The human-origin versions of each group that has an edited one, traced by its spans."""
    table = rows.table.append_column("weight", pa.array(rows.weights))
    edited = table.filter(pc.field("provenance") == AI_EDITED_HUMAN)["group_id"].combine_chunks()
    table = table.filter(pc.field("group_id").isin(edited) & ~pc.field("provenance").isin(AI_ORIGIN))
    labelled = label_sentences(table, release.spans(table["id"])).to_pylist()
    groups: dict[str, list[Version]] = {}
    details = table.select(["group_id", "text", "weight", "perturbed"]).to_pylist()
    for row, sentences in zip(details, labelled, strict=True):
        if sentences["labels"] and not row["perturbed"]:
            groups.setdefault(row["group_id"], []).append(row | sentences)
    found = [versions for versions in groups.values() if any(1 in version["labels"] for version in versions)]
    if not found:
        raise InputError(
            f"The {split} split of {release.name} has no human text with edited versions and their spans. "
            'Add a rewriter with method = "trajectory" to the recipe.'
        )
    return found
