"""The canonical form: what is left of a text once nothing but its wording can tell where it came from."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from corpus.thai.characters import kinds, plain_forms
from corpus.thai.formulas import hide_formulas, show_formulas
from corpus.thai.markup import DECODING, MARKUP, NUMBERING
from corpus.thai.points import Strings, map_batches, to_points, to_text
from corpus.thai.rules import Rule
from corpus.thai.tags import strip_tags
from corpus.thai.tidying import MAY_COMPOSE, Tidier, shown
from corpus.thai.typography import TYPOGRAPHY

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
    """`canonical` of each text, as large strings. Nulls stay null.

    A batch of texts that the form leaves unchanged is not copied.
    """
    form = _form(markup)

    def render_each(batch: pa.Array) -> pa.Array:
        return pa.array([text and canonical(text, markup) for text in batch.to_pylist()], batch.type)

    work = render_each if markup in ("html", "markdown") else form.of_batch
    return pa.chunked_array(list(map_batches(work, texts)), pa.large_string())


class Form:
    """Lists of rules, applied until they change nothing. That is what makes the form idempotent."""

    def __init__(self, decoding: Sequence[Rule], rules: Sequence[Rule]) -> None:
        self.tidier = Tidier([rule.signs for rule in [*decoding, *rules]])
        with_bits = list(zip(self.tidier.bits, [*decoding, *rules], strict=True))
        self._decoding = with_bits[: len(decoding)]
        self._rules = with_bits[len(decoding) :]

    def of(self, text: str) -> str:
        return self._settle(*self.tidier.one(text))

    def of_batch(self, batch: pa.Array) -> pa.Array:
        """Only the texts with a sign of markup become Python strings."""
        tidied, found = self.tidier.many(batch)
        rows = np.flatnonzero(found)
        texts = tidied.take(rows).to_pylist()
        settled = [
            text and self._settle(text, signs)
            for text, signs in zip(texts, found[rows].tolist(), strict=True)
        ]
        if settled == texts and tidied.null_count == batch.null_count:
            return tidied
        order = np.arange(len(batch))
        order[rows] = len(batch) + np.arange(len(rows))
        indices = pa.array(order, mask=batch.is_null().to_numpy(zero_copy_only=False))
        return pa.concat_arrays([tidied, pa.array(settled, batch.type)]).take(indices)

    def _settle(self, text: str, found: int) -> str:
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
        for bits, rule in self._decoding:
            if found & bits and (decoded := rule.apply(text)) != text:
                text, found = self.tidier.one(decoded)
        text = "\n" + text
        lines = hidden = hide_formulas(text)
        for bits, rule in self._rules:
            if found & bits or (rule.name == NUMBERING.name and lines is not hidden):
                lines = rule.apply(lines)
        if hidden != text:
            lines = show_formulas(lines)
        return lines.removeprefix("\n")


def _form(markup: str) -> Form:
    if markup not in _MARKUPS:
        raise ValueError(f"markup is {markup!r}. Choose one of: {', '.join(_MARKUPS)}.")
    return _built_form(markup != "none")


@cache
def _built_form(removes_markup: bool) -> Form:
    if removes_markup:
        return Form(DECODING, [*MARKUP, NUMBERING, *TYPOGRAPHY])
    return Form([], TYPOGRAPHY)


def _markdown_to_html(text: str) -> str:
    import pyromark

    options = pyromark.Options
    extensions = options.ENABLE_TABLES | options.ENABLE_STRIKETHROUGH | options.ENABLE_TASKLISTS
    extensions |= options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    # Invisible characters go first: they would hide marks, and the parser refuses or rewrites some.
    seen = shown(to_points(text), kinds(), plain_forms())
    return pyromark.html(to_text(seen), options=extensions)
