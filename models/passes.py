"""Putting windows of like length into the arrays of one forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from corpus.models.windows import Window

Feed = dict[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class PassSize:
    tokens: int
    #: Padding that costs about as much as starting another pass.
    padding: int


# A CPU is fastest while the activations fit its cache; a GPU needs large passes to be busy.
CPU: Final = PassSize(tokens=768, padding=24)
GPU: Final = PassSize(tokens=32768, padding=4096)
ALONE: Final = PassSize(tokens=0, padding=0)


def like_length(windows: Sequence[Window], size: PassSize) -> list[list[int]]:
    """The places of `windows`, shared among passes, the longest first."""
    lengths = [len(window.ids) for window in windows]
    passes: list[list[int]] = []
    width = padding = 0
    for place in sorted(range(len(lengths)), key=lambda place: -lengths[place]):
        padding += width - lengths[place]
        if not passes or padding > size.padding or width * (len(passes[-1]) + 1) > size.tokens:
            passes.append([])
            width, padding = lengths[place], 0
        passes[-1].append(place)
    return passes


def feed(windows: Sequence[Window], pad_id: int) -> Feed:
    """A model's inputs. `pooling` holds, for each sentence, the weights that average its tokens."""
    lengths = np.array([len(window.ids) for window in windows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    ids[mask] = np.concatenate([window.ids for window in windows])
    inputs: Feed = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
    if sentences := max(len(window.pieces) for window in windows):
        inputs["pooling"] = np.zeros((len(windows), sentences, mask.shape[1]), np.float32)
        for row, window in enumerate(windows):
            for place, (_, start, end) in enumerate(window.pieces):
                inputs["pooling"][row, place, start:end] = 1 / (end - start)
    return inputs
