"""`corpus adopt`: two published detectors' layouts, as folders that every command takes."""

import json
from pathlib import Path
from typing import Any, Final

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from corpus.errors import CheckError, InputError, require
from corpus.files import check_new_folder, file_sha256, new_folder
from corpus.models.detectors.detector import BINARY, ai_index
from corpus.models.detectors.manifest import Inputs, Manifest, seal
from corpus.models.detectors.network import Network, load_encoder
from corpus.models.training.config import load_config
from corpus.models.training.network_setup import choose_weights, position_limit
from corpus.pretrained import Pretrained, locate

_ADAPTER_SETTINGS: Final = "adapter/adapter_config.json"
_HEAD: Final = "head.pt"


def adopt(
    path: str | Path,
    out: str | Path,
    base: str | None = None,
    revision: str | None = None,
    sha256: str | None = None,
) -> Manifest:
    """Write a detector from DraftMark's file of replacement tensors, or from HAT-Bench's folder.

    `base` replaces the model that the layout names. `sha256` is the published hash of the tensors' file,
    or of `head.pt`.
    """
    path = Path(path)
    check_new_folder(Path(out))
    weights = path / _HEAD if path.is_dir() else path
    if not weights.is_file() or (path.is_dir() and not (path / _ADAPTER_SETTINGS).is_file()):
        raise InputError(
            f"{path} is neither DraftMark's .safetensors file nor a folder with adapter/, tokenizer/ and {_HEAD}."
        )
    found = file_sha256(weights)
    if sha256 is not None and found != sha256.strip().lower():
        raise CheckError(f"{weights} has the SHA-256 {found}, not {sha256}. Download it again.")
    read = _hat_bench if path.is_dir() else _draftmark
    network, tokenizer, record = read(path, base, revision)
    manifest = Manifest(
        kind="encoder", labels=BINARY, inputs=network.inputs, training=record | {"sha256": found}
    )
    with new_folder(Path(out)) as folder:
        network.save(folder)
        tokenizer.save_pretrained(folder)
        return seal(folder, manifest, None)


def _draftmark(file: Path, base: str | None, revision: str | None) -> tuple[Network, Any, dict[str, Any]]:
    """The tensors replace the base's last layers and head. They are no difference to be added."""
    recipe = load_config(preset="draftmark", base=base, revision=revision)
    source = locate(recipe.base, recipe.revision)
    settings = source.config()
    named = not all(name.startswith("LABEL_") for name in settings.id2label.values())
    if settings.num_labels != 2 or (named and ai_index(source.name, settings.id2label) != 1):
        raise InputError(f"DraftMark's labels are human and then AI, but those of {source.name} are not.")
    tokenizer = source.tokenizer()
    inputs = Inputs(head="classifier", max_tokens=recipe.max_tokens, pad_id=tokenizer.pad_token_id or 0)
    network = Network(load_encoder(source, inputs, id2label=dict(enumerate(BINARY))), inputs, len(BINARY))
    choose_weights(network, recipe)
    expected = {
        name: weight.shape for name, weight in network.encoder.named_parameters() if weight.requires_grad
    }
    try:
        tensors = load_file(file)
    except SafetensorError as error:
        raise InputError(f"{file} is not a .safetensors file. Download it again.") from error
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    if odd := sorted({name for name, _ in shapes.items() ^ expected.items()}):
        raise InputError(
            f"{file} is not the last {recipe.last_layers} layers and the head of {source.name}: {len(odd):,} "
            f"tensors are missing, extra or of another shape, such as {odd[0]}. Name its base with --base."
        )
    network.encoder.load_state_dict(tensors, strict=False)
    parameters = sum(tensor.numel() for tensor in tensors.values())
    return (
        network,
        tokenizer,
        {"layout": "DraftMark", "base_revision": source.revision, "parameters": parameters},
    )


def _hat_bench(folder: Path, base: str | None, revision: str | None) -> tuple[Network, Any, dict[str, Any]]:
    """A LoRA adapter, which is merged into its base, and a head for each sentence's mean state."""
    require("peft", "train", "Reading a LoRA adapter")
    from peft import PeftModel

    adapter = json.loads((folder / _ADAPTER_SETTINGS).read_bytes())
    source = locate(base or adapter["base_model_name_or_path"], revision)
    tokenizer = Pretrained(str(folder / "tokenizer"), "").tokenizer()
    limit = min(512, position_limit(source.config()))
    inputs = Inputs(head="sentence", max_tokens=limit, pad_id=tokenizer.pad_token_id or 0)
    merged = PeftModel.from_pretrained(load_encoder(source, inputs), folder / "adapter").merge_and_unload()
    network = Network(merged, inputs, len(BINARY))
    assert network.head is not None
    # The two linear layers are told by their shapes, whatever the module that held them was called.
    tensors = list(torch.load(folder / _HEAD, map_location="cpu", weights_only=True).values())
    by_shape = {tensor.shape: tensor for tensor in tensors}
    wanted = {name: tensor.shape for name, tensor in network.head.state_dict().items()}
    if len(tensors) != len(wanted) or set(by_shape) != set(wanted.values()):
        raise InputError(
            f"{folder / _HEAD} is not a head of 256 units on {source.name}. Name its base with --base."
        )
    network.head.load_state_dict({name: by_shape[shape] for name, shape in wanted.items()})
    parameters = sum(tensor.numel() for tensor in tensors)
    return (
        network,
        tokenizer,
        {"layout": "HAT-Bench", "base_revision": source.revision, "parameters": parameters},
    )
