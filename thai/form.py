"""The canonical form: what is left of a text once nothing but its wording can tell where it came from."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from corpus.thai.markup import MARKUP, NUMBERING, TYPOGRAPHY, Rule
from corpus.thai.points import Array, Strings, map_batches, repack, unpack
from corpus.thai.tags import strip_tags
from corpus.thai.tidying import MAY_COMPOSE, Tidier

_MARKUPS = ("auto", "html", "markdown", "none")
_MAX_PASSES = 12
_MARKS = re.compile(r"[-<>&{}=~*_#^+|:.`•\[\]\\]")


def canonical(text: str, markup: str = "auto") -> str:
    """`text` on one line, in NFC, with plain punctuation and no markup or invisible characters.

    `markup` is auto (remove what is evidently markup), html or markdown (read it as that first), or none
    (keep it). The function is idempotent, and auto changes nothing in what html and markdown return.
    """
    form = _form(markup)
    if markup in ("html", "markdown") and ("\n" in text or form.of(text) != text):
        text = strip_tags(form.tidier.one(text)[0] if markup == "html" else _markdown_to_html(text))
    return form.of(text)


def canonical_array(texts: Strings, markup: str = "auto") -> pa.ChunkedArray:
    """`canonical` of each text, as large strings. Nulls stay null."""
    form = _form(markup)

    def tidy(batch: pa.Array) -> tuple[pa.Array, pa.Array, Array]:
        points, offsets, found = form.tidier.many(*unpack(batch))
        return batch, repack(points, offsets), found

    def finish(batch: pa.Array, tidied: pa.Array, found: Array) -> pa.Array:
        if markup in ("html", "markdown"):
            return pa.array([text and canonical(text, markup) for text in batch.to_pylist()], batch.type)
        rows = np.flatnonzero(found).tolist()
        if not rows and not batch.null_count:
            return tidied
        pieces = [form.settle(tidied[row].as_py(), int(found[row])) for row in rows]
        order = np.arange(len(batch))
        order[rows] = len(batch) + np.arange(len(rows))
        indices = pa.array(order, mask=batch.is_null().to_numpy(zero_copy_only=False))
        return pa.concat_arrays([tidied, pa.array(pieces, batch.type)]).take(indices)

    # Rules hold the interpreter lock, so they run here while the threads tidy the next batches.
    return pa.chunked_array([finish(*batch) for batch in map_batches(tidy, texts)], pa.large_string())


class _Form:
    """A list of rules, applied until they change nothing. That is what makes the form idempotent."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.tidier = Tidier([rule.signs for rule in rules])
        self._rules = list(zip(self.tidier.bits, rules, strict=True))

    def of(self, text: str) -> str:
        return self.settle(*self.tidier.one(text))

    def settle(self, text: str, found: int) -> str:
        for _ in range(_MAX_PASSES):
            if not found:
                return text.replace("\n", " ")
            line = self._apply(text, found).replace("\n", " ")
            if line == text:
                return text
            text, found = self.tidier.one(line)
        # Markup nested this deep is no one's writing, and a pass for each level would be quadratic.
        return self.of(_MARKS.sub(" ", text))

    def _apply(self, text: str, found: int) -> str:
        if found & MAY_COMPOSE:
            text = unicodedata.normalize("NFC", text)
        lines = original = "\n" + text
        for bits, rule in self._rules:
            if found & bits or (rule is NUMBERING and lines is not original):
                before, lines = lines, rule.apply(lines)
                if rule.uncovers and lines != before:
                    text, found = self.tidier.one(lines)
                    lines = "\n" + text
        return lines.removeprefix("\n")


def _form(markup: str) -> _Form:
    if markup not in _MARKUPS:
        raise ValueError(f"markup is {markup!r}. Choose one of: {', '.join(_MARKUPS)}.")
    return _built_form(markup != "none")


@cache
def _built_form(removes_markup: bool) -> _Form:
    return _Form([*MARKUP, NUMBERING, *TYPOGRAPHY] if removes_markup else TYPOGRAPHY)


def _markdown_to_html(text: str) -> str:
    import pyromark

    options = pyromark.Options
    extensions = options.ENABLE_TABLES | options.ENABLE_STRIKETHROUGH | options.ENABLE_TASKLISTS
    extensions |= options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    return pyromark.html(text.encode(errors="ignore").decode().removeprefix("\ufeff"), options=extensions)
