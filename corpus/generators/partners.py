"""Treating a group alike: where a draft had to lose its ending, the other texts of its group lose theirs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz

from corpus.columns import Mask, among, pick, with_columns
from corpus.generators.cuts import cut_ends, lacks_start, without_ending
from corpus.records import Row, is_generated, sha256
from corpus.schema import RAW_AI
from corpus.thai import canonical, count_words, sentences

#: An edit's cut is looked for among this many of its sentence ends, by this many characters on either side.
_CANDIDATES = 7
_CONTEXT_CHARS = 200
_CHANGED = ("text", "text_sha256", "chars", "words", "cut", "edit_ratio")


def cut_partners(rows: pa.Table, live: Mask) -> pa.Table:
    """`rows`, in which the live texts that share a group with a cut draft lack their ending too.

    An edit is cut where its parent was, and its edit ratio becomes null, to be measured again. `raw_text` stays.
    """
    if rows["cut"].null_count == len(rows):
        return rows
    no_ending = among(rows["cut"], ["end", "both"])
    generated = is_generated(rows)
    cut_drafts = live & no_ending & generated & among(rows["provenance"], [RAW_AI])
    partners = live & ~no_ending & among(rows["group_id"], rows["group_id"].filter(cut_drafts))
    if not partners.any():
        return rows
    read = rows.select(["id", "parent_id", "perturbed", *_CHANGED])
    by_id = {row["id"]: row for row in pick(read, np.flatnonzero(partners)).to_pylist()}
    kept: dict[str, str] = {}
    changed = [_with_text(row, _kept(row, by_id, kept)) for row in by_id.values()]
    columns = {}
    for name in _CHANGED:
        values = pa.array([row[name] for row in changed], rows[name].type)
        columns[name] = pc.replace_with_mask(rows[name].combine_chunks(), pa.array(partners), values)
    return with_columns(rows, **columns)


def _kept(row: Row, by_id: dict[str, Row], kept: dict[str, str]) -> str:
    """What is left of the row's text. `kept` holds the answers so far, by id."""
    if row["id"] not in kept:
        parent = by_id.get(row["parent_id"])
        if parent is None:
            kept[row["id"]] = without_ending(row["text"])
        else:
            kept[row["id"]] = _cut_like(row["text"], parent["text"], len(_kept(parent, by_id, kept)))
    return kept[row["id"]]


def _cut_like(text: str, parent: str, parent_end: int) -> str:
    """`text` up to the sentence end whose surroundings are most like those of `parent_end` in its parent."""
    ends = [end for _, end in sentences(text)][:-1]
    if not ends or parent_end == len(parent):
        return text
    expected = len(text) * parent_end / len(parent)
    ends.sort(key=lambda end: abs(end - expected))

    def likeness(end: int) -> float:
        before = fuzz.ratio(text[:end][-_CONTEXT_CHARS:], parent[:parent_end][-_CONTEXT_CHARS:])
        after = fuzz.ratio(text[end:][:_CONTEXT_CHARS], parent[parent_end:][:_CONTEXT_CHARS])
        return before + after

    return text[: max(ends[:_CANDIDATES], key=likeness)]


def _with_text(row: Row, text: str) -> Row:
    if text == row["text"]:
        return row
    return {
        "text": text,
        "text_sha256": sha256(text),
        "chars": len(text),
        "words": count_words(canonical(text) if row["perturbed"] else text),
        "cut": cut_ends(start=lacks_start(row["cut"]), end=True),
        "edit_ratio": None,
    }
