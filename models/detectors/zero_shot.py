"""Detectors that need no training: statistics of a text under one or two causal language models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from corpus.errors import InputError
from corpus.models.detectors.detector import Outputs
from corpus.models.detectors.network import best_device, inference_dtype, torch_runtime
from corpus.models.detectors.windows import Window, Windower
from corpus.models.training.network_setup import position_limit
from corpus.pretrained import locate
from corpus.records import sha256

GLTR_BANDS: Final = (10, 100, 1000)


def _ranks(log_p: Tensor, tokens: Tensor) -> Tensor:
    return (log_p > log_p.gather(1, tokens[:, None])).sum(1) + 1


def _gltr(_: Tensor, scorer: Tensor, tokens: Tensor) -> list[Tensor]:
    ranks = _ranks(scorer, tokens)
    return [(ranks <= band).float() for band in GLTR_BANDS]


def _log_rank(_: Tensor, scorer: Tensor, tokens: Tensor) -> list[Tensor]:
    return [_ranks(scorer, tokens).log()]


def _curvature(sampler: Tensor, scorer: Tensor, tokens: Tensor) -> list[Tensor]:
    weighted = sampler.exp() * scorer
    mean = weighted.sum(1)
    return [scorer.gather(1, tokens[:, None])[:, 0] - mean, (weighted * scorer).sum(1) - mean**2]


def _perplexities(observer: Tensor, performer: Tensor, tokens: Tensor) -> list[Tensor]:
    return [-performer.gather(1, tokens[:, None])[:, 0], -(observer.exp() * performer).sum(1)]


@dataclass(frozen=True)
class Method:
    usage: str
    models: tuple[int, ...]
    #: Statistics of each token, from the first and the last model's log-probabilities.
    statistics: Callable[[Tensor, Tensor, Tensor], list[Tensor]]
    #: The score, from the statistics' sums over the whole text and the number of its tokens.
    combine: Callable[[Any, int], Any]


METHODS: Final = {
    "gltr": Method("MODEL", (1,), _gltr, lambda sums, count: sums.mean() / count),
    "log-rank": Method("MODEL", (1,), _log_rank, lambda sums, count: -sums[0] / count),
    "fast-detectgpt": Method(
        "SAMPLER[,SCORER]", (1, 2), _curvature, lambda sums, _: sums[0] / np.sqrt(sums[1])
    ),
    "binoculars": Method("OBSERVER,PERFORMER", (2,), _perplexities, lambda sums, _: -sums[0] / sums[1]),
}


@dataclass(frozen=True)
class ZeroShotDetector:
    model_hash: str
    runtime: str
    method: Method
    models: Sequence[Any]
    windower: Windower
    labels: tuple[str, ...] = ()

    def predict(self, texts: Sequence[str]) -> Outputs:
        return Outputs(np.array([self._score(windows) for windows in self.windower.windows(texts)]))

    def _score(self, windows: list[Window]) -> float:
        found = [self._statistics(window) for window in windows if len(window.ids) > 1]
        if not found:
            return np.nan
        statistics = np.concatenate(found, axis=1)
        return float(self.method.combine(statistics.sum(axis=1, dtype=float), statistics.shape[1]))

    def _statistics(self, window: Window) -> Any:
        # One window a pass: its logits alone are hundreds of megabytes.
        ids = torch.from_numpy(window.ids).to(self.models[0].device)
        with torch.inference_mode():
            logits = [model(ids[None, :-1], use_cache=False).logits[0] for model in self.models]
            # Models of one tokenizer may pad their vocabularies to different sizes.
            width = min(each.shape[1] for each in logits)
            log_p = [each[:, :width].float().log_softmax(1) for each in logits]
            return torch.stack(self.method.statistics(log_p[0], log_p[-1], ids[1:])).cpu().numpy()


def open_zero_shot(name: str, models: Sequence[str]) -> ZeroShotDetector:
    method = METHODS[name]
    if len(models) not in method.models:
        raise InputError(f"Write {name}:{method.usage}, with the names of causal language models.")
    sources = [locate(model) for model in models]
    tokenizers = [source.tokenizer() for source in sources]
    if not _same_tokens(tokenizers[0], tokenizers[-1]):
        raise InputError(
            f"{' and '.join(models)} have different tokenizers. Choose two models of one family."
        )
    limit = min(512, *(position_limit(source.config()) for source in sources))
    device = best_device()
    dtype = inference_dtype(device) if device.type in ("cpu", "cuda") else "auto"
    loaded = [source.load(AutoModelForCausalLM, dtype=dtype).to(device).eval() for source in sources]
    tokenizer = tokenizers[0].backend_tokenizer.to_str()
    model_hash = sha256(" ".join([name, *(source.revision for source in sources), sha256(tokenizer)]))
    return ZeroShotDetector(model_hash, torch_runtime(), method, loaded, Windower(tokenizer, limit))


def _same_tokens(first: Any, second: Any) -> bool:
    """A chat model's added tokens are no difference, since text never becomes them."""
    return bool(first.backend_tokenizer.get_vocab(False) == second.backend_tokenizer.get_vocab(False))
