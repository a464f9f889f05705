"""The model that a probe is fitted on: the default for a release's languages, its layers and its tokens."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from corpus import thai
from corpus.columns import Integers, among
from corpus.models.detectors.frozen_base import Reading
from corpus.models.detectors.network import best_device
from corpus.models.detectors.probe_outputs import token_ids
from corpus.models.detectors.windows import Windower, plain_tokenizer
from corpus.models.exports import vocabulary
from corpus.models.training.config import AUTOMATIC, Config
from corpus.models.training.network_setup import position_limit
from corpus.pretrained import locate
from corpus.schema import AI_ORIGIN, THAI_LANGUAGES

ENGLISH_BASE: Final = "HuggingFaceTB/SmolLM2-135M-Instruct"
#: The English base spells Thai in bytes, so a release with this share of Thai AI texts gets another.
THAI_SHARE: Final = 0.2
THAI_BASE: Final = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
#: Where states are taken, as shares of the model's depth. Later layers serve the next token, and cost more.
DEPTHS: Final = (4 / 15, 6 / 15, 8 / 15, 10 / 15)
#: A window's tokens and the most windows of a text, on a CPU and elsewhere.
CPU_WINDOWS: Final = (160, 2)
GPU_WINDOWS: Final = (384, 6)
_VOCABULARY_SAMPLE: Final = 10_000
_TEXTS_AT_ONCE: Final = 4096


@dataclass(frozen=True)
class Base:
    reading: Reading
    tokenizer_json: str
    #: Where the tokenizer was pruned, the model's id of each of its tokens.
    base_ids: Integers | None = None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return plain_tokenizer(self.tokenizer_json)

    def tokens(self, texts: pa.ChunkedArray) -> list[Integers]:
        """The model's ids for each text's canonical form. One without tokens gets the padding."""
        found = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            forms = thai.canonical_array(texts[start : start + _TEXTS_AT_ONCE]).to_pylist()
            found += token_ids(self.tokenizer, forms)
        if self.base_ids is not None:
            found = [self.base_ids[ids] for ids in found]
        return [ids if len(ids) else np.array([self.reading.pad_id], np.int64) for ids in found]


def choose_base(config: Config, train: pa.Table) -> Base:
    name = config.base
    limit = config.probe.vocabulary
    if name == AUTOMATIC:
        name = ENGLISH_BASE
        machines = train["language"].filter(among(train["provenance"], AI_ORIGIN))
        if among(machines, THAI_LANGUAGES).mean() >= THAI_SHARE:
            name = THAI_BASE
    reading, tokenizer_json = _reading(name, config)
    base = Base(reading, tokenizer_json)
    if limit is None or limit >= base.tokenizer.get_vocab_size():
        return base
    used = np.zeros(base.tokenizer.get_vocab_size(), bool)
    used[np.concatenate(base.tokens(train["text"][:_VOCABULARY_SAMPLE]))] = True
    kept = vocabulary.choose_tokens(tokenizer_json, used, limit, reading.pad_id)
    return Base(reading, vocabulary.keep_tokens(tokenizer_json, kept), kept)


def _reading(name: str, config: Config) -> tuple[Reading, str]:
    source = locate(name, config.revision)
    settings = source.config().get_text_config()
    tokenizer = source.tokenizer()
    content = json.loads(tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    tokenizer_json = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    frame = Windower(tokenizer_json, position_limit(settings))
    # A decoder parks its attention on the first token, whose state then says nothing of the text.
    opener = [token for token in (tokenizer.bos_token_id, tokenizer.eos_token_id) if token is not None][:1]
    tokens, windows = CPU_WINDOWS if best_device().type == "cpu" else GPU_WINDOWS
    layers = config.probe.layers or [max(round(depth * settings.num_hidden_layers), 1) for depth in DEPTHS]
    reading = Reading(
        base=str(Path(name).resolve()) if Path(name).is_dir() else name,
        revision=source.revision,
        layers=tuple(sorted(set(layers))),
        window_tokens=min(config.probe.window_tokens or tokens, frame.budget - 1),
        max_windows=config.probe.max_windows or windows,
        prefix=tuple(frame.prefix or opener),
        suffix=tuple(frame.suffix),
        pad_id=tokenizer.pad_token_id or 0,
    )
    return reading, tokenizer_json
