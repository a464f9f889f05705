"""The default detector: a linear probe on a frozen language model, beside a linear model of its tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from corpus.columns import Integers
from corpus.json_records import read_record
from corpus.models.detectors.frozen_base import Reading
from corpus.models.detectors.manifest import Manifest
from corpus.models.detectors.network import HEAD, torch_runtime
from corpus.models.detectors.probe_outputs import ProbeDetector
from corpus.models.detectors.state_cache import StateCache

READING: Final = "reading.json"
#: Where the tokenizer was pruned, the base model's id of each of its tokens.
BASE_IDS: Final = "base_ids.npy"
#: A prime: the rows of the table that tokens and their pairs are hashed into.
TERM_ROWS: Final = 524_287
_PAIR_FACTOR: Final = 324_011
_PAIR_OFFSET: Final = 77_778


def term_rows(ids: Tensor) -> Tensor:
    """The table's row for each token, and for each token after its predecessor."""
    before = torch.cat([ids.new_zeros(1), ids + 1])[:-1]
    return torch.cat([ids + 1, before * _PAIR_FACTOR + ids + _PAIR_OFFSET]) % TERM_ROWS


class ProbeHead(nn.Module):
    """All that a probe learns. The first two columns are for AI origin and for any help from a machine."""

    #: From the pooled states to those two and to the kinds of text.
    dense: Tensor
    bias: Tensor
    #: For each row of terms its rarity, and then its two weights.
    terms: Tensor
    #: From the two log-odds, and a constant, to the labels' logits.
    classes: Tensor

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    def forward(self, states: Tensor, ids: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One text's outputs, from its pooled states and all its tokens."""
        rows = term_rows(ids)
        # A term counts once, however often it occurs.
        ones = torch.ones_like(rows, dtype=torch.float32)
        repeats = torch.zeros(TERM_ROWS).scatter_add(0, rows, ones)[rows]
        terms = self.terms[rows].float()
        rarity = terms[:, 0]
        length = ((rarity * rarity / repeats).sum() + 1e-6).sqrt()
        lexical = ((rarity / repeats)[:, None] * terms[:, 1:]).sum(0) / length
        linear = (states.reshape(1, -1) @ self.dense)[0] + self.bias
        log_odds = linear[:2] + lexical
        logits = (log_odds[:, None] * self.classes[:2]).sum(0) + self.classes[2]
        return log_odds[0], log_odds[1], logits, linear[2:]


def read_reading(folder: Path) -> Reading:
    return read_record(folder / READING, Reading, "a probe's settings", "Copy the detector again.")


def read_base_ids(folder: Path) -> Integers | None:
    return np.load(folder / BASE_IDS) if (folder / BASE_IDS).exists() else None


def open_probe(folder: Path, manifest: Manifest, dtype: torch.dtype | None = None) -> ProbeDetector:
    """It uses the states that training cached, and adds none: a text that is only checked leaves no trace."""
    head = ProbeHead(load_file(folder / HEAD))
    cache = StateCache(read_reading(folder), dtype=dtype)
    base_ids = read_base_ids(folder)

    def run(texts: Sequence[Integers]) -> list[list[Any]]:
        texts = [ids if base_ids is None else base_ids[ids] for ids in texts]
        pairs = zip(cache.states(texts, keep=False), texts, strict=True)
        outputs = (head(torch.from_numpy(states), torch.from_numpy(ids)) for states, ids in pairs)
        return [[tensor.numpy() for tensor in output] for output in outputs]

    return ProbeDetector.of(folder, manifest, torch_runtime(), run)
