"""Releases without their sources' text, and filling one in from the sources.

A model's draft, and what descends from it, holds nothing of a source and stays. An edit of a source's text
gives most of that text away, and no one could generate it again, so it is stored sealed under its parent:
whoever has the parent's text can open it, and no one else.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus.columns import mask, positions, with_columns
from corpus.errors import CheckError, InputError
from corpus.gates.admission import admit
from corpus.gates.sieve import depths, descend
from corpus.labels import total_edit_ratios
from corpus.recipe import Recipe, load_recipe
from corpus.releases import sealing
from corpus.releases.evidence import LEDGER, from_release
from corpus.releases.folder import FORMAT_VERSION, Release, open_release
from corpus.releases.verification import verify
from corpus.sources import read_source

SEALED = "ledger/sealed.parquet"


def withhold(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows with nulls for what is withheld, and the sealed edits."""
    generated = mask(rows["generated_at"].is_valid())
    parents = positions(rows["parent_id"], rows["id"])
    hidden = descend(~generated, parents)
    texts = rows["text"]
    edits = np.flatnonzero(hidden & generated)
    ids = rows["id"].take(edits).to_pylist()
    sealed = [
        _toggle(texts[index].as_py().encode(), name, texts[parents[index]].as_py())
        for index, name in zip(edits, ids, strict=True)
    ]
    text, raw_text = (pc.if_else(pa.array(hidden), None, rows[name]) for name in ("text", "raw_text"))
    # A topic is often the source's title or first line.
    visible = with_columns(rows, text=text, raw_text=raw_text, topic=None)
    return visible, pa.table(
        {"id": pa.array(ids, pa.string()), "sealed": pa.array(sealed, pa.large_binary())}
    )


def _toggle(data: bytes, name: str, parent: str) -> bytes:
    """Seal `data`, or open it again."""
    key = hashlib.shake_256((name + parent).encode()).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(key, np.uint8)).tobytes()


def fill(release: str | Path | Release, out: str | Path, recipe: Recipe | str | Path = ".") -> Release:
    """Write to `out` a verified copy of `release` with its text, read from the sources of `recipe`."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    release = open_release(release, recipe.folder)
    if release.has_text:
        raise InputError(f"Release {release.name} already has its text.")
    for file in release.manifest["files"]:
        release.checked(file)
    rows = _filled(from_release(release).rows, _source_texts(recipe), release)
    with sealing.staged(Path(out)) as draft:
        (draft / "ledger").mkdir()
        for file in ("spans.parquet", *(f"ledger/{name}.parquet" for name in LEDGER)):
            shutil.copyfile(release.path / file, draft / file)
        sealing.write_rows(draft, rows)
        written = sealing.seal(
            draft,
            release.manifest
            | {"format_version": FORMAT_VERSION, "text_withheld": False, "filled_from": release.sha256},
        )
        if violations := verify(written).violations:
            raise CheckError("\n".join(["Nothing was written: the filled rows fail.", *map(str, violations)]))
    return open_release(out)


def _source_texts(recipe: Recipe) -> pa.Table:
    columns = ["text_sha256", "text", "raw_text"]
    return pa.concat_tables(
        admit(read_source(s, recipe).rows, s, recipe).rows.select(columns) for s in recipe.sources
    )


def _filled(rows: pa.Table, sources: pa.Table, release: Release) -> pa.Table:
    places = positions(rows["text_sha256"], sources["text_sha256"])
    missing = mask(rows["text"].is_null()) & mask(rows["generated_at"].is_null()) & (places < 0)
    if missing.any():
        some = rows.select(["source", "source_id"]).filter(missing).slice(0, 3).to_pylist()
        names = ", ".join(f"{row['source']}:{row['source_id']}" for row in some)
        raise CheckError(
            f"{missing.sum():,} texts of the release are not in your sources, such as {names}. "
            "Use the files and the source settings that its manifest records."
        )
    found = sources.take(pa.array(places, mask=places < 0))
    texts, raws = (pc.coalesce(rows[name], found[name]).to_pylist() for name in ("text", "raw_text"))
    edits = pq.read_table(release.checked(SEALED)).to_pydict()
    sealed = dict(zip(edits["id"], edits["sealed"], strict=True))
    ids = rows["id"].to_pylist()
    parents = positions(rows["parent_id"], rows["id"])
    for index in np.argsort(depths(parents)):
        if texts[index] is None:
            texts[index] = raws[index] = _toggle(
                sealed[ids[index]], ids[index], texts[parents[index]]
            ).decode()
    totals = pa.array(total_edit_ratios(rows), from_pandas=True)
    return with_columns(rows, text=texts, raw_text=raws, total_edit_ratio=totals)
