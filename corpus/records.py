"""The Arrow tables that flow through a build, the requests and replies of models, and ids."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final

import pyarrow as pa

from corpus.columns import Mask, conform, mask, with_columns
from corpus.schema import TEXT_COLUMNS

_TEXT = pa.large_string()
_NAME = pa.string()
_ARROW_TYPES = {
    "VARCHAR": _NAME,
    "TEXT": _TEXT,
    "INTEGER": pa.int32(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us"),
}

#: One row a text: the columns of the catalog's `texts` view.
TEXTS: Final = pa.schema({column.name: _ARROW_TYPES[column.type] for column in TEXT_COLUMNS})

REJECTIONS: Final = pa.schema(
    {
        "id": _NAME,
        "source": _NAME,
        "source_id": _NAME,
        "group_id": _NAME,
        "provenance": _NAME,
        "generator": _NAME,
        "rewriter": _NAME,
        "method": _NAME,
        "reason": _NAME,  # a short snake_case name
        "detail": _NAME,  # the measurement or value behind the reason
        "file": _NAME,
        "line": pa.int64(),
        "duplicate_of": _NAME,
        "raw_text": _TEXT,
        "request_ids": pa.list_(_NAME),
    }
)

#: Edits only: what lies between spans is equal in both texts. `operation` is insert, delete or replace.
SPANS: Final = pa.schema(
    {
        "text_id": _NAME,
        "text_start": pa.int32(),
        "text_end": pa.int32(),
        "parent_start": pa.int32(),
        "parent_end": pa.int32(),
        "operation": _NAME,
    }
)

#: Links beyond a row's own columns: those of the copies merged into it, and those of a source's `link`.
LINKS: Final = pa.schema({"text_id": _NAME, "kind": _NAME, "value": _NAME})

#: How many characters the id of a corrected row shares with the id that it was frozen under.
ID_STEM: Final = 12

#: One row of TEXTS, where work goes text by text.
Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    """One model call. `id` is a hash of everything that affects the reply."""

    id: str
    model: str  # its name in the recipe
    prompt: str
    examples: tuple[tuple[str, str], ...]  # earlier (prompt, reply) turns, for chat models
    sampling: Mapping[str, float]
    max_tokens: int
    seed: int
    system: str | None = None  # a system prompt, for chat models

    @property
    def messages(self) -> list[dict[str, str]]:
        messages = [{"role": "system", "content": self.system}] if self.system else []
        for prompt, reply in self.examples:
            messages.append({"role": "user", "content": prompt})
            messages.append({"role": "assistant", "content": reply})
        return [*messages, {"role": "user", "content": self.prompt}]


@dataclass(frozen=True, slots=True)
class Reply:
    """`finish_reason` is `stop`, `length`, `prompt_too_long`, or the engine's word for another failure."""

    request_id: str
    text: str
    finish_reason: str = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    revision: str | None = None
    created_at: float = 0.0  # seconds since 1970; the journal sets it
    #: How many of the completion tokens were reasoning, which is no part of `text`.
    reasoning_tokens: int = 0
    #: The settings that the engine really sent, as JSON, where they differ from the request's.
    sent: str | None = None
    #: What the call cost, where that is known.
    dollars: float | None = None
    model: str | None = None  # its name on its hub or server; the journal sets it


def is_generated(rows: pa.Table) -> Mask:
    """The rows that a build wrote. The others came from a source, whatever their class."""
    return mask(rows["generated_at"].is_valid())


def rejected(rows: pa.Table, reason: str, **columns: Any) -> pa.Table:
    """Rows of TEXTS as rows of REJECTIONS."""
    return with_columns(conform(rows, REJECTIONS), reason=reason, **columns)


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def checksums(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """`sha256` of each text."""
    chunks = [
        [hashlib.sha256(text).hexdigest() for text in chunk.view(pa.large_binary()).to_pylist()]
        for chunk in texts.chunks
    ]
    return pa.chunked_array(chunks, pa.string())


def digest(*parts: object) -> str:
    """A stable 80-bit name for JSON-like values. Every id and seeded choice is made from it."""
    return sha256(json.dumps(parts, sort_keys=True))[:20]
