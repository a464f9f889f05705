"""Pruning a multilingual vocabulary to Thai and English."""

import json
from typing import Any, Final

import numpy as np
import regex
from tokenizers import Tokenizer

from corpus.columns import Integers, Mask
from corpus.errors import CheckError

USED_TOKENS: Final = "used_tokens.npy"
LARGE_VOCABULARY: Final = 100_000
# U+FFFD is how a part of a character decodes in a byte-level vocabulary.
_OURS: Final = regex.compile(r"[\p{ASCII}\p{Thai}\p{P}\ufffd]*")


def choose_tokens(tokenizer_json: str, used: Mask | None, limit: int, pad_id: int) -> Integers:
    """The ids to keep, in order: at most `limit`, unless more than that cannot be spared.

    Tokens in other scripts go first, which changes no Thai or plain English text. If that is not
    enough, so do the rarest tokens that training never saw, whose words then fall into shorter pieces.
    """
    tokenizer = Tokenizer.from_str(tokenizer_json)
    model = json.loads(tokenizer_json)["model"]
    ids = np.arange(tokenizer.get_vocab_size())
    texts = [_spelling(tokenizer, int(token)) for token in ids]
    ours = np.array([bool(_OURS.fullmatch(text)) for text in texts])
    # RoBERTa's positions are counted from the padding's id, so no id up to it may move.
    needed = (ours & np.array([len(text) <= 1 for text in texts])) | (ids <= pad_id)
    needed[list(tokenizer.get_added_tokens_decoder())] = True
    if used is not None:
        needed |= used
    _add_merge_parts(needed, model)
    spare = np.flatnonzero(ours & ~needed)
    if model["type"] == "Unigram":
        spare = spare[np.argsort([-model["vocab"][token][1] for token in spare], kind="stable")]
    return np.sort(np.concatenate([np.flatnonzero(needed), spare[: max(limit - int(needed.sum()), 0)]]))


def _spelling(tokenizer: Any, token: int) -> str:
    piece = tokenizer.id_to_token(token) or ""
    return str(tokenizer.decoder.decode([piece]) if tokenizer.decoder else piece).removeprefix("##").strip()


def _add_merge_parts(needed: Mask, model: dict[str, Any]) -> None:
    """BPE reaches a token only through the two that it is merged from."""
    vocabulary = model["vocab"]
    for left, right in sorted(model.get("merges", ()), key=lambda pair: -len(pair[0] + pair[1])):
        if needed[vocabulary[left + right]]:
            needed[[vocabulary[left], vocabulary[right]]] = True


def keep_tokens(tokenizer_json: str, kept: Integers) -> str:
    """The tokenizer with only these ids, renumbered in order."""
    content = json.loads(tokenizer_json)
    model = content["model"]
    new = {int(old): place for place, old in enumerate(kept)}
    if model["type"] == "Unigram":
        model["vocab"] = [entry for old, entry in enumerate(model["vocab"]) if old in new]
        model["unk_id"] = new.get(model["unk_id"])
    else:
        model["vocab"] = {piece: new[old] for piece, old in model["vocab"].items() if old in new}
    if "merges" in model:
        model["merges"] = [
            pair for pair in model["merges"] if {*pair, "".join(pair)} <= model["vocab"].keys()
        ]
    for token in content["added_tokens"]:
        token["id"] = new[token["id"]]
    _renumber(content["post_processor"] or {}, new)
    pruned = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    if Tokenizer.from_str(pruned).get_vocab_size() != len(kept):
        raise CheckError("This tokenizer cannot be pruned. Raise --max-megabytes to export it whole.")
    return pruned


def _renumber(processor: dict[str, Any], new: dict[int, int]) -> None:
    for inner in processor.get("processors", ()):
        _renumber(inner, new)
    for special in processor.get("special_tokens", {}).values():
        special["ids"] = [new[old] for old in special["ids"]]
    for key in processor.keys() & {"cls", "sep"}:
        processor[key][1] = new[processor[key][1]]
