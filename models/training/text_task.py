"""Learning whole-text labels from one window of each drawn text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from corpus import thai
from corpus.columns import Integers, positions
from corpus.models.detectors.detector import Detector
from corpus.models.detectors.network import Network
from corpus.models.detectors.windows import Window, Windower, window_at
from corpus.models.training import losses
from corpus.models.training.config import Config
from corpus.models.training.examples import Draw, Rows, draw_epoch
from corpus.models.training.teacher import Teacher


class TextTask:
    def __init__(self, train: Rows, dev: Rows, windower: Windower, config: Config) -> None:
        self.train = train
        self.dev = dev
        self.windower = windower
        self.config = config
        self.size = len(train)
        self.teacher: Teacher | None = None
        self._dev_places = dev.balanced_sample(config.dev_limit, config.seed)
        self._partners = _partners(train)

    def draw(self, epoch: int, count: int) -> list[Draw]:
        return draw_epoch(self.train, self.config, epoch, count)

    def windows(self, draws: Sequence[Draw]) -> tuple[list[Window], list[str]]:
        """The window of each draw, and its text."""
        texts = [thai.canonical(text) for text in self.train.texts([draw.row for draw in draws])]
        # A text of which the tokenizer keeps nothing still needs a window, to keep the batch in step.
        cut = [found or self.windower.windows(["."])[0] for found in self.windower.windows(texts)]
        windows = [window_at(found, draw.position) for found, draw in zip(cut, draws, strict=True)]
        return windows, [text[w.start : w.end].strip() or "." for text, w in zip(texts, windows, strict=True)]

    def loss(self, network: Network, draws: Sequence[Draw]) -> Tensor:
        terms = self.config.losses
        paired = [
            place for place, draw in enumerate(draws) if terms.consistency and self._partners[draw.row] >= 0
        ]
        partners = [Draw(int(self._partners[draws[i].row]), draws[i].position, 0.0) for i in paired]
        windows, texts = self.windows([*draws, *partners])
        logits, partner_logits = torch.stack(network.read(windows)).split([len(draws), len(partners)])
        labels = torch.as_tensor(self.train.labels[[draw.row for draw in draws]], device=logits.device)
        loss = self._supervised(logits, labels, draws, texts[: len(draws)])
        if paired:
            loss = loss + terms.consistency * losses.consistency(logits[paired], partner_logits) / len(draws)
        if terms.ranking:
            loss = loss + terms.ranking * losses.ranking(logits, labels, terms.margin)
        return loss

    def _supervised(self, logits: Tensor, labels: Tensor, draws: Sequence[Draw], texts: list[str]) -> Tensor:
        weights = logits.new_tensor([draw.weight for draw in draws])
        hard = losses.hard_labels(logits, labels, weights)
        if self.teacher is None:
            return hard
        settings = self.config.distillation
        taught = logits.new_tensor(self.teacher.logits(texts))
        soft = losses.distillation(logits, taught, weights, settings.temperature)
        return (1 - settings.weight) * hard + settings.weight * soft

    def judge(self, detector: Detector, share: slice) -> tuple[Any, Any]:
        places = self._dev_places[share]
        scores = detector.predict([thai.canonical(text) for text in self.dev.texts(places)]).scores
        return self.dev.labels[places] == len(detector.labels) - 1, scores


def _partners(rows: Rows) -> Integers:
    """For each row, its parent if they share a label, else a child that does, else -1."""
    parents = positions(rows.table["parent_id"], rows.table["id"])
    children = np.flatnonzero((parents >= 0) & (rows.labels[parents] == rows.labels))
    partners = np.full(len(rows), -1)
    partners[parents[children]] = children
    partners[children] = parents[children]
    return partners
