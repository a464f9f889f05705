"""From a pretrained model to a network that is ready to train: its head, and which weights move."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from corpus.errors import InputError, require
from corpus.models.detectors.detector import ai_index, class_names
from corpus.models.detectors.manifest import MANIFEST, Inputs, read_manifest
from corpus.models.detectors.network import HEAD, Network, keep_first_layers, load_encoder
from corpus.models.training.config import Config
from corpus.pretrained import Pretrained

_PROJECTIONS = re.compile("(query|key|value)(_proj)?|[qkv]_(proj|lin)|Wqkv")


def build_network(source: Pretrained, config: Config, inputs: Inputs) -> tuple[Network, bool]:
    """The network, and whether its head is a detector's already."""
    labels = class_names(config.labels)
    settings = _settings(source, config)
    order = _label_order(source, settings, config)
    settings.id2label = dict(enumerate(labels))
    settings.label2id = {label: index for index, label in enumerate(labels)}
    settings.pad_token_id = inputs.pad_id
    encoder = load_encoder(source, inputs, config=settings, ignore_mismatched_sizes=True)
    if config.keep_layers:
        keep_first_layers(encoder, config.keep_layers, source.name)
    if order:
        _reorder(encoder, order)
    network = Network(encoder, inputs, len(labels))
    return network, bool(order) or _adopt_head(network, Path(source.name), labels)


def position_limit(settings: Any) -> int:
    """The longest window that the model can read. RoBERTa's positions start after the padding's."""
    offset = 2 if "roberta" in settings.model_type or settings.model_type == "mpnet" else 0
    return int(getattr(settings, "max_position_embeddings", 512 + offset)) - offset


def _settings(source: Pretrained, config: Config) -> Any:
    settings = source.config()
    if config.max_tokens > (limit := position_limit(settings)):
        raise InputError(f"{source.name} reads at most {limit} tokens. Set max_tokens = {limit}.")
    for key in ("attention_probs_dropout_prob", "attention_dropout"):
        if hasattr(settings, key):
            setattr(settings, key, config.attention_dropout)
    return settings


def _label_order(source: Pretrained, settings: Any, config: Config) -> list[int] | None:
    """A warm start's outputs in the order of our labels; None if there is no head to keep."""
    labels = class_names(config.labels)
    trained = any(name.endswith("ForSequenceClassification") for name in settings.architectures or ())
    if not trained or config.head != "classifier" or settings.num_labels != len(labels):
        return None
    if len(labels) == 2:
        ai = ai_index(source.name, settings.id2label, config.ai_label)
        return [1 - ai, ai]
    names = [settings.id2label[index] for index in range(len(labels))]
    if set(names) != set(labels):
        raise InputError(
            f"{source.name} has the labels {', '.join(names)}, not {', '.join(labels)}. "
            'Set head = "mean" to start a new head on it.'
        )
    return [names.index(label) for label in labels]


def _reorder(encoder: Any, order: list[int]) -> None:
    output = [module for module in encoder.modules() if isinstance(module, nn.Linear)][-1]
    with torch.no_grad():
        for parameter in output.parameters():
            parameter.copy_(parameter[order])


def _adopt_head(network: Network, folder: Path, labels: tuple[str, ...]) -> bool:
    if network.head is None or not (folder / MANIFEST).is_file():
        return False
    earlier = read_manifest(folder)
    if earlier.inputs is None or (earlier.inputs.head, earlier.labels) != (network.inputs.head, labels):
        return False
    network.head.load_state_dict(load_file(folder / HEAD))
    return True


def head_parameters(network: Network) -> list[nn.Parameter]:
    """Everything above the layers. BERT's pooler lies inside the base model, yet is part of its head."""
    base = network.encoder.base_model
    below = {id(p) for name, p in base.named_parameters() if not name.startswith(("pooler.", "final_norm."))}
    return [parameter for parameter in network.parameters() if id(parameter) not in below]


def choose_weights(network: Network, config: Config) -> Callable[[], object]:
    """Leave only the chosen weights trainable. Call the result after training, to fold LoRA into them."""
    network.requires_grad_(config.tune == "all")
    fold = _add_lora(network, config) if config.tune == "lora" else lambda: None
    if config.tune == "last":
        network.layers[-config.last_layers :].requires_grad_(True)
    network.encoder.get_input_embeddings().requires_grad_(config.tune_embeddings)
    for parameter in head_parameters(network):
        parameter.requires_grad_(True)
    return fold


def _add_lora(network: Network, config: Config) -> Callable[[], object]:
    require("peft", "train", "LoRA")
    from peft import LoraConfig, get_peft_model

    inside = {module for module in network.layers.modules() if isinstance(module, nn.Linear)}
    targets = [name for name, module in network.encoder.named_modules() if module in inside]
    lora = config.lora
    if lora.targets == "attention":
        targets = [name for name in targets if _PROJECTIONS.fullmatch(name.rpartition(".")[2])]
    settings = LoraConfig(
        r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=targets
    )
    fold: Callable[[], object] = get_peft_model(network.encoder, settings).merge_and_unload
    return fold
