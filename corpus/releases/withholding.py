"""Releases without their sources' text, and filling one in from the sources.

A model's draft, and what descends from it, stays unless it echoes its original. An edit of a source's text
gives most of that text away, and no one could generate it again, so it is stored sealed under its parent:
whoever has the parent's text can open it, and no one else. An echoing draft is sealed under its original.
"""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus.caching import BuildCache
from corpus.columns import Integers, Mask, among, mask, positions, with_columns
from corpus.errors import CheckError, InputError
from corpus.gates.admission import admit
from corpus.gates.faults import lower_words, runs
from corpus.gates.filtered_rows import depths, descend
from corpus.generators.cuts import without_ending
from corpus.labels import total_edit_ratios
from corpus.long_columns import LONG_COLUMNS, filled_from, gather, gather_rows, joined, map_blocks, patched
from corpus.recipe import Recipe, load_recipe
from corpus.records import Row, checksums, is_generated
from corpus.releases import sealing
from corpus.releases.coverage import with_claims
from corpus.releases.evidence import LEDGER, Evidence, from_release
from corpus.releases.folder import FORMAT_VERSION, Release, open_release
from corpus.releases.public_rows import change_own_values, is_wording, without_removed
from corpus.releases.verification import verify
from corpus.schema import HUMAN
from corpus.scratch import ScratchSpace
from corpus.sources import read_source

SEALED = "ledger/sealed.parquet"
#: A text echoes another if they share a run of this many words, or open with the same few.
_ECHO_WORDS = 6
_ECHO_OPENING = 4


class Withheld(NamedTuple):
    #: With nulls for what is withheld.
    rows: pa.Table
    #: Each sealed text, with its `id` and the `key_id` of the row whose text opens it.
    sealed: pa.Table


def withhold(rows: pa.Table, scratch: ScratchSpace) -> Withheld:
    """`rows` without any wording of a source."""
    generated = is_generated(rows)
    parents = positions(rows["parent_id"], rows["id"])
    from_sources = descend(~generated, parents)
    originals = _originals(rows, ~generated)
    visible = np.flatnonzero(~from_sources & (originals >= 0))
    echoing = np.zeros(len(rows), bool)
    raw_echoing = np.zeros(len(rows), bool)
    for index in visible.tolist():
        original = rows.slice(originals[index], 1).select(["text", "topic"]).to_pylist()[0]
        text, raw_text = (rows[name][index].as_py() for name in ("text", "raw_text"))
        echoing[index] = _echoes(text, original)
        raw_echoing[index] = raw_text != text and _echoes(raw_text, original)
    # A continuation arrives behind the opening that it was given, however little of that is left.
    raw_echoing |= among(rows["method"], ["continuation"])
    hidden = from_sources | descend(echoing, parents)
    keys = np.where((parents >= 0) & hidden[parents], parents, originals)

    shown = np.where(hidden, -1, np.arange(len(rows)))
    raw_shown = np.where(raw_echoing & ~hidden, len(rows) + shown, shown)
    bare = with_columns(
        _without_worded_columns(rows),
        text=gather(rows["text"], shown, scratch),
        raw_text=gather(joined([rows["raw_text"], rows["text"]]), raw_shown, scratch),
        topic=None,  # it is often the source's title or first line
    )
    return Withheld(bare, _sealed(rows, np.flatnonzero(hidden & generated), keys))


def _originals(rows: pa.Table, from_source: Mask) -> Integers:
    """For each row, the row of a source that its group was made for, or -1."""
    roots = from_source & mask(rows["parent_id"].is_null())
    humans = among(rows["provenance"], [HUMAN])
    candidates = np.concatenate([np.flatnonzero(roots & humans), np.flatnonzero(roots & ~humans)])
    return np.append(candidates, -1)[positions(rows["group_id"], rows["group_id"].take(candidates))]


def _echoes(text: str, original: Row) -> bool:
    ours = lower_words(text)
    our_runs = runs(ours, _ECHO_WORDS)
    for wording in filter(None, (original["text"], original["topic"])):
        theirs = lower_words(wording)
        if ours[:_ECHO_OPENING] == theirs[:_ECHO_OPENING] or not our_runs.isdisjoint(
            runs(theirs, _ECHO_WORDS)
        ):
            return True
    return False


def _without_worded_columns(rows: pa.Table) -> pa.Table:
    """Numbers and short labels stay. An own column goes whole if any of its values is wording."""
    cells = map(json.loads, rows["own_columns"].unique().drop_null().to_pylist())
    worded = {name for cell in cells for name, value in cell.items() if is_wording(value)}
    return change_own_values(rows, lambda name, value: None if name in worded else value)


def _sealed(rows: pa.Table, indices: Integers, keys: Integers) -> pa.Table:
    texts = rows["text"]
    ids = rows["id"].take(indices)
    sealed = [
        _toggle(texts[index].as_py().encode(), name, texts[keys[index]].as_py())
        for index, name in zip(indices, ids.to_pylist(), strict=True)
    ]
    return pa.table(
        {"id": ids, "key_id": rows["id"].take(keys[indices]), "sealed": pa.array(sealed, pa.large_binary())}
    )


def _toggle(data: bytes, name: str, key_text: str) -> bytes:
    """Seal `data`, or open it again."""
    key = hashlib.shake_256((name + key_text).encode()).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(key, np.uint8)).tobytes()


def fill(release: str | Path | Release, out: str | Path, recipe: Recipe | str | Path = ".") -> Release:
    """Write to `out` a verified copy of `release` with its text, read from the sources of `recipe`."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    release = open_release(release, recipe.folder)
    if release.has_text:
        raise InputError(f"Release {release.name} already has its text.")
    for file in release.manifest["files"]:
        release.checked(file)
    with sealing.staged(Path(out)) as draft:
        evidence = from_release(release)
        rows = _filled(evidence, _source_texts(recipe, evidence), release)
        (draft / "ledger").mkdir()
        for file in ("spans.parquet", *(f"ledger/{name}.parquet" for name in LEDGER)):
            shutil.copyfile(release.path / file, draft / file)
        sealing.write_rows(draft, rows, release.manifest)
        manifest = release.manifest.copy()
        manifest.update(
            {"format_version": FORMAT_VERSION, "text_withheld": False, "filled_from": release.sha256}
        )
        written = sealing.seal(draft, with_claims(manifest, replace(evidence, rows=rows)))
        if violations := verify(written).violations:
            raise CheckError("\n".join(["Nothing was written: the filled rows fail.", *map(str, violations)]))
    return open_release(out)


def _source_texts(recipe: Recipe, evidence: Evidence) -> pa.Table:
    wanted = evidence.rows
    scratch = evidence.scratch
    parts = []
    for source in recipe.sources:
        rows = admit(read_source(source, recipe, scratch).rows, source, recipe, BuildCache(scratch)).rows
        parts.append(
            without_removed(rows, recipe, scratch).select(["text_sha256", *LONG_COLUMNS, "own_columns"])
        )
    whole = pa.concat_tables(parts)
    if not among(wanted["cut"], ["end", "both"]).any():
        return whole
    # The partner of a draft that was cut has lost its ending too.
    others = gather_rows(whole, np.flatnonzero(~among(whole["text_sha256"], wanted["text_sha256"])), scratch)
    texts = map_blocks(_without_endings, others["text"], scratch)
    return pa.concat_tables([whole, with_columns(others, text=texts, text_sha256=checksums(texts))])


def _without_endings(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([list(map(without_ending, texts.to_pylist()))], texts.type)


def _filled(evidence: Evidence, sources: pa.Table, release: Release) -> pa.Table:
    rows = evidence.rows
    scratch = evidence.scratch
    places = positions(rows["text_sha256"], sources["text_sha256"])
    missing = mask(rows["text"].is_null()) & ~is_generated(rows) & (places < 0)
    if missing.any():
        some = rows.select(["source", "source_id"]).filter(missing).slice(0, 3).to_pylist()
        names = ", ".join(f"{row['source']}:{row['source_id']}" for row in some)
        raise CheckError(
            f"{missing.sum():,} texts of the release are not in your sources, such as {names}. "
            "Use the files and the source settings that its manifest records, and ask its maker for any that "
            "it withholds."
        )
    found = {name: filled_from(rows[name], sources[name], places, scratch) for name in LONG_COLUMNS}
    opened = _unsealed(with_columns(rows, **found), release)
    numbers = np.array(list(opened), np.int64)
    texts = pa.chunked_array([list(opened.values())], rows["text"].type)
    return with_columns(
        rows,
        **{name: patched(column, numbers, texts, scratch) for name, column in found.items()},
        total_edit_ratio=pa.array(total_edit_ratios(rows), from_pandas=True),
        own_columns=_with_own_values(rows, gather(sources["own_columns"], places, scratch)),
    )


def _unsealed(rows: pa.Table, release: Release) -> dict[int, str]:
    """By row number, the texts that `rows` still lacks."""
    edits = pq.read_table(release.checked(SEALED))
    entries = positions(rows["id"], edits["id"])
    parents = positions(rows["parent_id"], rows["id"])
    # Format 1 seals under parents only.
    keys = positions(edits["key_id"], rows["id"]) if "key_id" in edits.column_names else None
    lacking = np.flatnonzero(mask(rows["text"].is_null()))
    opened: dict[int, str] = {}
    for number in lacking[np.argsort(depths(parents)[lacking], kind="stable")].tolist():
        key = int(parents[number] if keys is None else keys[entries[number]])
        key_text = opened[key] if key in opened else rows["text"][key].as_py()
        sealed = edits["sealed"][entries[number]].as_py()
        opened[number] = _toggle(sealed, rows["id"][number].as_py(), key_text).decode()
    return opened


def _with_own_values(rows: pa.Table, in_sources: pa.ChunkedArray) -> list[str | None]:
    """The own columns of `rows`, with the withheld values from the source row that each is, or was made for."""
    from_source = ~is_generated(rows)
    givers = np.where(from_source, np.arange(len(rows)), _originals(rows, from_source))
    theirs = in_sources.take(pa.array(givers, mask=givers < 0)).to_pylist()
    return [
        json.dumps(json.loads(other) | json.loads(cell), ensure_ascii=False) if cell and other else cell
        for cell, other in zip(rows["own_columns"].to_pylist(), theirs, strict=True)
    ]
