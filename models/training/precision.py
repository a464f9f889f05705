"""The precision in which a model reads the texts that it learns from."""

import torch

from corpus.models.detectors.network import best_device
from corpus.models.training.config import Config


def uses_bf16(config: Config, device: str) -> bool:
    if config.precision != "auto":
        return config.precision == "bf16"
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def learning_dtype(config: Config) -> torch.dtype:
    """For a frozen model on rows of train. A fit averages out rounding, which a threshold could not."""
    return torch.bfloat16 if uses_bf16(config, best_device().type) else torch.float32
