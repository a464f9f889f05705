"""How well a model's tokenizer fits each language of a corpus."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus.schema import LANGUAGES
from corpus.thai.form import canonical_array
from corpus.thai.measuring import measure
from corpus.thai.points import Strings

_BATCH = 256
_MAX_TOKENS_PER_WORD = 3
_MAX_UNKNOWN_RATE = 0.01
_MAX_FRAGMENT_RATE = 0.1


@dataclass(frozen=True)
class TokenizerFit:
    language: str
    texts: int
    words: int
    tokens: int
    tokens_per_word: float
    unknown_rate: float  # the share of tokens that are the unknown token
    fragment_rate: float  # the share that hold only part of a character, as byte-level tokenizers' do
    suitable: bool


def tokenizer_fit(tokenizer: Any, texts: Strings, sample: int = 2000) -> list[TokenizerFit]:
    """The fit of a `transformers` tokenizer to each language that occurs in `texts`, in canonical form.

    At most `sample` texts of a language are tokenized, evenly spread.
    """
    texts = canonical_array(texts)
    measures = measure(texts)
    languages = measures["language"].to_numpy()
    words = measures["words"].to_numpy()
    fits = []
    for language in LANGUAGES:
        rows = np.flatnonzero((languages == language) & (words > 0))
        if len(rows) > sample:
            rows = rows[np.arange(sample) * len(rows) // sample]
        if len(rows):
            chosen = pa.array([texts[row].as_py() for row in rows], pa.large_string())
            fits.append(_fit(tokenizer, chosen, language, int(words[rows].sum())))
    return fits


def _fit(tokenizer: Any, texts: pa.Array, language: str, words: int) -> TokenizerFit:
    uses: Counter[int] = Counter()
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH].to_pylist()
        for ids in tokenizer(batch, add_special_tokens=False, verbose=False)["input_ids"]:
            uses.update(ids)
    tokens = uses.total()
    unknown = uses[tokenizer.unk_token_id] / max(tokens, 1)
    fragments = sum(count for id_, count in uses.items() if _is_fragment(tokenizer, id_)) / max(tokens, 1)
    suitable = (
        0 < tokens <= _MAX_TOKENS_PER_WORD * words
        and unknown <= _MAX_UNKNOWN_RATE
        and fragments <= _MAX_FRAGMENT_RATE
    )
    return TokenizerFit(language, len(texts), words, tokens, tokens / words, unknown, fragments, suitable)


def _is_fragment(tokenizer: Any, token_id: int) -> bool:
    """Part of a character decodes to the replacement character."""
    return "\ufffd" in tokenizer.decode([token_id])
