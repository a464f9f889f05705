"""A probe as one graph, from a text's tokens to its outputs, with its policy carried over."""

import shutil
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from corpus.columns import Integers
from corpus.errors import CheckError, InputError
from corpus.eval.thresholds.policy import POLICY_FILE, load_policy
from corpus.files import new_folder
from corpus.models.detectors.frozen_base import FrozenBase, spread_windows
from corpus.models.detectors.manifest import TOKENIZER, Manifest, read_fingerprints, seal
from corpus.models.detectors.network import HEAD
from corpus.models.detectors.onnx_runtime import DYNAMIC, GRAPH, open_probe_export
from corpus.models.detectors.probe import ProbeHead, read_base_ids, read_reading
from corpus.models.detectors.probe_outputs import KINDS_FILE, OUTPUT_NAMES, ProbeDetector, token_ids
from corpus.models.detectors.windows import plain_tokenizer
from corpus.models.exports import graphs
from corpus.models.exports.exporting import PROTOBUF_LIMIT, checked_size, keep_embeddings, tolerance
from corpus.models.exports.integer_products import use_integer_products

#: The int8 graph computes what torch does, so only rounding may differ.
TOLERANCE: Final = 1e-3


class WholeProbe(nn.Module):
    def __init__(self, base: FrozenBase, head: ProbeHead, base_ids: Integers | None) -> None:
        super().__init__()
        self.base = base
        self.head = head
        self.reading = base.reading
        self.base_ids = None if base_ids is None else nn.Buffer(torch.from_numpy(base_ids))
        if base_ids is not None:
            keep_embeddings(base.model, base_ids)
            frame = {
                name: tuple(np.searchsorted(base_ids, getattr(base.reading, name)).tolist())
                for name in ("prefix", "suffix")
            }
            self.reading = base.reading.model_copy(update=frame)

    def forward(self, input_ids: Tensor) -> Any:
        windows = spread_windows(input_ids, self.reading)
        states = self.base(windows, torch.ones_like(windows)).mean(0)
        return self.head(states, input_ids if self.base_ids is None else self.base_ids[input_ids])


def export_probe(
    model: Path, source: Manifest, out: Path, precision: str, megabytes: float | None
) -> Manifest:
    if precision == "fp32":
        raise InputError(
            "A probe is fitted on 8-bit weights, so fp32 would only make it larger. Leave out --precision."
        )
    base = FrozenBase(read_reading(model), torch.device("cpu"), torch.float32, attn_implementation="eager")
    whole = WholeProbe(base, ProbeHead(load_file(model / HEAD)), read_base_ids(model)).eval()
    weights = sum(weight.numel() for weight in whole.parameters())
    if 4 * weights >= PROTOBUF_LIMIT:
        raise InputError(
            f"{model} reads {weights / 1e6:,.0f} million weights, too many to export. Distil it: "
            f"corpus train RELEASE --teacher {model} --out DIR"
        )
    sample = torch.arange(3 * base.reading.window_tokens + 1) % 50 + 5
    graph = graphs.trace_module(whole, {"input_ids": sample}, OUTPUT_NAMES)
    if precision == DYNAMIC:
        (tokens,) = token_ids(plain_tokenizer((model / TOKENIZER).read_text("utf-8")), [graphs.SAMPLE_TEXT])
        use_integer_products(graph, {"input_ids": tokens})
    graphs.quantise_weights(graph, graphs.exact_rounding)
    with new_folder(out) as folder:
        (folder / GRAPH).write_bytes(graph.SerializeToString())
        for name in (TOKENIZER, KINDS_FILE):
            shutil.copy(model / name, folder)
        manifest = source.model_copy(update={"kind": "probe_onnx", "precision": precision})
        detector = open_probe_export(folder, manifest)
        record = {
            "source_hash": source.model_hash,
            "bytes": checked_size(folder, megabytes),
            "parity": _checked_parity(whole, detector, precision),
            "int8_matrices": graphs.count_int8(graph),
            "vocabulary": detector.tokenizer.get_vocab_size(),
            "pruned": whole.base_ids is not None,
        }
        manifest = seal(folder, manifest.model_copy(update={"export": record}), read_fingerprints(model))
        if precision != DYNAMIC:
            changes = {"model_hash": manifest.model_hash, "runtime": detector.runtime}
            _carry_policy(model, source, folder, changes)
    return manifest


def _checked_parity(whole: WholeProbe, detector: ProbeDetector, precision: str) -> float:
    """The largest difference from torch's outputs, from one token to more than the windows hold."""
    reading = whole.reading
    (tokens,) = token_ids(detector.tokenizer, [graphs.SAMPLE_TEXT])
    lengths = (1, 2, 40, reading.window_tokens + 1, (reading.max_windows + 1) * reading.window_tokens)
    texts = [np.resize(tokens, length) for length in lengths]
    with torch.no_grad():
        expected = np.array([np.hstack(whole(torch.from_numpy(ids))) for ids in texts])
    found = np.array([np.hstack(outputs) for outputs in detector.run(texts)])
    gap = float(np.abs(expected - found).max())
    allowed = tolerance(precision, expected) if precision == DYNAMIC else TOLERANCE
    if not gap <= allowed:
        raise CheckError(
            f"The export's outputs differ from torch's by {gap:.3g}, over {allowed:.3g}. "
            f"This architecture does not export faithfully as {precision}."
        )
    return gap


def _carry_policy(model: Path, source: Manifest, folder: Path, changes: dict[str, str]) -> None:
    """Thresholds hold for the export if they are from this model's fp32 scores."""
    if (model / POLICY_FILE).exists():
        policy = load_policy(model)
        if policy.model_hash == source.model_hash and "bf16" not in (policy.runtime or ""):
            policy.model_copy(update=changes).save(folder / POLICY_FILE)
