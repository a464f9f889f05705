"""Someone else's sequence classifier as a detector."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus.errors import InputError
from corpus.models.detectors.detector import BINARY, EncoderDetector, ai_index
from corpus.models.detectors.manifest import Inputs
from corpus.models.detectors.network import Network, best_device, load_encoder, torch_runtime
from corpus.models.detectors.windows import Window, Windower
from corpus.models.training.network_setup import position_limit
from corpus.pretrained import locate
from corpus.records import sha256


def open_classifier(name: str, ai_label: str | None = None) -> EncoderDetector:
    source = locate(name)
    settings = source.config()
    tokenizer = source.tokenizer()
    limit = min(512, position_limit(settings))
    inputs = Inputs(head="classifier", max_tokens=limit, pad_id=tokenizer.pad_token_id or 0)
    encoder, loading = load_encoder(source, inputs, output_loading_info=True, pad_token_id=inputs.pad_id)
    if loading["missing_keys"]:
        raise InputError(
            f"{name} has no trained classification head, so its scores would be noise. "
            f"Train one: corpus train RELEASE --base {name} --out DIR"
        )
    ai = ai_index(name, settings.id2label, ai_label)
    network = Network(encoder, inputs, settings.num_labels).eval().to(best_device())

    def run(windows: Sequence[Window]) -> list[Any]:
        return [_human_and_ai(logits, ai) for logits in network.infer(windows)]

    tokenizer_json = tokenizer.backend_tokenizer.to_str()
    model_hash = sha256(f"{source.revision} {sha256(tokenizer_json)} {ai} {limit}")
    return EncoderDetector(model_hash, torch_runtime(), BINARY, Windower.of(tokenizer_json, inputs), run)


def _human_and_ai(logits: Any, ai: int) -> Any:
    """A model with one output gives the log-odds itself."""
    others = np.delete(logits, ai)
    return np.array([np.logaddexp.reduce(others) if len(others) else 0.0, logits[ai]])
