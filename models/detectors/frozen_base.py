"""A pretrained model that is never tuned: the windows of a text that it reads, and its pooled states."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from corpus.columns import Integers
from corpus.errors import CheckError
from corpus.json_records import Record
from corpus.models.detectors.network import keep_first_layers, layers_of
from corpus.models.detectors.windows import CPU_PASS, GPU_PASS, Window, feed, like_length
from corpus.pretrained import Pretrained, locate

#: What is kept of a layer's states over a text: their mean, and their mean size.
STATISTICS: Final = 2
#: A matrix with fewer weights than this is not worth storing in 8 bits.
SMALLEST_ROUNDED: Final = 4096


class Reading(Record):
    """Which model reads a text, how much of the text it reads, and where its states are taken."""

    format_version: int = 1
    base: str
    revision: str
    #: Counted from 1.
    layers: tuple[int, ...]
    window_tokens: int
    max_windows: int
    #: The model's own tokens around a window. Their states are left out.
    prefix: tuple[int, ...]
    suffix: tuple[int, ...]
    pad_id: int


def spread_windows(ids: Tensor, reading: Reading) -> Tensor:
    """Windows of one width, a row each: the whole text if it fits, else evenly spread from end to end.

    An export traces this too, so that its user passes a text's tokens and nothing else.
    """
    length = ids.shape[0]
    count = torch.sym_min((length + reading.window_tokens - 1) // reading.window_tokens, reading.max_windows)
    width = torch.sym_min(length // count, reading.window_tokens)
    starts = torch.arange(count) * (length - width) // torch.sym_max(count - 1, 1)
    windows = ids[starts[:, None] + torch.arange(width)]
    prefix = torch.tensor(reading.prefix, dtype=ids.dtype).expand(count, -1)
    suffix = torch.tensor(reading.suffix, dtype=ids.dtype).expand(count, -1)
    parts = [(prefix, reading.prefix), (windows, True), (suffix, reading.suffix)]
    return torch.cat([part for part, present in parts if present], dim=1)


class FrozenBase(nn.Module):
    """The first layers of any encoder or decoder, with weights rounded as an export stores them.

    A probe is therefore fitted on the very states that its export computes, and one policy serves both.
    """

    def __init__(self, reading: Reading, device: torch.device, dtype: torch.dtype, **options: Any) -> None:
        super().__init__()
        self.reading = reading
        source = Pretrained(reading.base, reading.revision)
        if source.commit is None and locate(reading.base).revision != reading.revision:
            raise CheckError(f"{reading.base} has changed since the probe was fitted on it. Train it again.")
        self.model = source.load(AutoModel, dtype=dtype, **options)
        keep_first_layers(self.model, max(reading.layers), reading.base)
        self.model.config.use_cache = False
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        self.model.requires_grad_(False).eval().to(device)
        for weight in self.model.parameters():
            if weight.ndim == 2 and weight.numel() >= SMALLEST_ROUNDED:
                _round_rows(weight)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """For each window, layer and statistic, a vector."""
        places = torch.arange(input_ids.shape[1], device=input_ids.device)
        ends = attention_mask.sum(1, keepdim=True) - len(self.reading.suffix)
        own = ((places >= len(self.reading.prefix)) & (places < ends)).float()
        shares = (own / own.sum(1, keepdim=True))[:, None]
        pooled = []

        def pool(_layer: nn.Module, _inputs: Any, output: Any) -> None:
            states = (output[0] if isinstance(output, tuple) else output).float()
            # A few tokens have states a thousand times the size of the others'.
            states = states * torch.rsqrt((states * states).mean(2, keepdim=True) + 1e-6)
            pooled.append(torch.cat([shares @ states, shares @ states.abs()], dim=1))

        layers = layers_of(self.model)
        hooks = [layers[number - 1].register_forward_hook(pool) for number in self.reading.layers]
        try:
            self.model(input_ids=input_ids, attention_mask=attention_mask)
        finally:
            for hook in hooks:
                hook.remove()
        return torch.stack(pooled, dim=1)

    def states(self, texts: Sequence[Integers]) -> np.ndarray[Any, Any]:
        """As `forward`, for each text's tokens: the mean over its windows."""
        cut = [spread_windows(torch.from_numpy(ids), self.reading).numpy() for ids in texts]
        windows = [Window(ids, len(ids), 0, 0) for rows in cut for ids in rows]
        device = self.model.device
        found: dict[int, Any] = {}
        for places in like_length(windows, CPU_PASS if device.type == "cpu" else GPU_PASS):
            arrays = feed([windows[place] for place in places], self.reading.pad_id)
            with torch.inference_mode():
                pooled = self(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})
            found.update(zip(places, pooled.cpu().numpy(), strict=True))
        rows = (found[place] for place in range(len(windows)))
        return np.stack([np.mean([next(rows) for _ in own], axis=0) for own in cut])


def _round_rows(weight: Tensor) -> None:
    """Make each row whole multiples, from -127 to 127, of one scale."""
    exact = weight.float()
    scales = (exact.abs().amax(1, keepdim=True) / 127).clamp(min=1e-12)
    weight.copy_((exact / scales).round() * scales)
