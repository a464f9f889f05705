"""An encoder with a head, in torch: running it on windows, saving it and opening it."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Final

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForSequenceClassification

from corpus.errors import InputError
from corpus.models.detectors.detector import EncoderDetector
from corpus.models.detectors.manifest import TOKENIZER, Inputs, Manifest
from corpus.models.detectors.windows import (
    CPU_PASS,
    GPU_PASS,
    Window,
    Windower,
    feed,
    like_length,
)
from corpus.pretrained import Pretrained, quiet

HEAD: Final = "head.safetensors"
HEAD_UNITS: Final = 256


class Network(nn.Module):
    def __init__(self, encoder: Any, inputs: Inputs, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.inputs = inputs
        self.head: nn.Module | None = None
        if inputs.head != "classifier":
            outputs = 1 if inputs.head == "sentence" else classes
            hidden = nn.Linear(encoder.config.hidden_size, HEAD_UNITS)
            self.head = nn.Sequential(hidden, nn.GELU(), nn.Dropout(0.1), nn.Linear(HEAD_UNITS, outputs))
            if hasattr(encoder, "pooler"):
                encoder.pooler = None

    @property
    def layers(self) -> Any:
        return layers_of(self.encoder)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, pooling: Tensor | None = None) -> Any:
        """Logits: a row for each window, and a column for each class or sentence."""
        output = self.encoder(input_ids=input_ids, attention_mask=attention_mask)
        if self.head is None:
            return output.logits
        states = output.last_hidden_state
        if pooling is not None:
            return self.head(pooling @ states).squeeze(-1)
        mask = attention_mask.unsqueeze(-1).to(states.dtype)
        return self.head((states * mask).sum(1) / mask.sum(1))

    def read(self, windows: Sequence[Window]) -> list[Tensor]:
        """Each window's row of logits, from passes of like length."""
        device = self.encoder.device
        rows: dict[int, Tensor] = {}
        for places in like_length(windows, CPU_PASS if device.type == "cpu" else GPU_PASS):
            arrays = feed([windows[place] for place in places], self.inputs.pad_id)
            logits = self(**{name: torch.from_numpy(array).to(device) for name, array in arrays.items()})
            rows.update(zip(places, logits.float(), strict=True))
        return [rows[place] for place in range(len(windows))]

    def infer(self, windows: Sequence[Window]) -> list[Any]:
        device = self.encoder.device
        halved = inference_dtype(device) == torch.bfloat16
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16) if halved else nullcontext():
            return [row.cpu().numpy() for row in self.read(windows)]

    def save(self, folder: Path) -> None:
        with quiet():
            self.encoder.save_pretrained(folder)
        if self.head is not None:
            save_file(self.head.state_dict(), folder / HEAD)


def layers_of(encoder: Any) -> Any:
    lists = (module for module in encoder.base_model.modules() if isinstance(module, nn.ModuleList))
    return max(lists, key=len)


def keep_first_layers(encoder: Any, keep: int, name: str) -> None:
    layers = layers_of(encoder)
    if keep > len(layers):
        raise InputError(f"Layer {keep} was asked for, but {name} has {len(layers)} layers. Ask for fewer.")
    del layers[keep:]
    encoder.config.num_hidden_layers = keep
    if getattr(encoder.config, "layer_types", None):
        encoder.config.layer_types = encoder.config.layer_types[:keep]


def load_encoder(source: Pretrained, inputs: Inputs, **options: Any) -> Any:
    kind = AutoModelForSequenceClassification if inputs.head == "classifier" else AutoModel
    return source.load(kind, dtype=torch.float32, **options)


def open_network(folder: Path, manifest: Manifest, **options: Any) -> Network:
    """The network that `corpus train` saved, ready to score."""
    assert manifest.inputs is not None
    encoder = load_encoder(Pretrained(str(folder), manifest.model_hash), manifest.inputs, **options)
    network = Network(encoder, manifest.inputs, len(manifest.labels))
    if network.head is not None:
        network.head.load_state_dict(load_file(folder / HEAD))
    return network.eval()


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def inference_dtype(device: torch.device) -> torch.dtype:
    """bf16 on a CUDA card that has it, where it is several times as fast; fp32 elsewhere."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float32


def torch_runtime() -> str:
    device = best_device()
    precision = ", bf16" if inference_dtype(device) == torch.bfloat16 else ""
    return f"torch {torch.__version__} ({device.type}{precision})"


def open_encoder(folder: Path, manifest: Manifest) -> EncoderDetector:
    network = open_network(folder, manifest).to(best_device())
    windower = Windower.of((folder / TOKENIZER).read_text(encoding="utf-8"), network.inputs)
    return EncoderDetector(manifest.model_hash, torch_runtime(), manifest.labels, windower, network.infer)
