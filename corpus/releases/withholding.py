"""Releases without their sources' text, and filling one in from the sources.

A model's draft, and what descends from it, holds nothing of a source and stays. An edit of a source's text
is kept as a patch: only the words that the model put in, at the offsets of `spans`.
"""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus.errors import CheckError, InputError
from corpus.gates.admission import admit
from corpus.gates.sieve import among, depths, descend, mask, positions
from corpus.recipe import Recipe, load_recipe
from corpus.records import Row, with_columns
from corpus.releases import files
from corpus.releases.evidence import LEDGER, from_release
from corpus.releases.folder import Release, open_release
from corpus.releases.verification import verify
from corpus.sources import read_source


def withhold(rows: pa.Table, spans: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows with nulls for what is withheld, and the patches."""
    generated = mask(rows["generated_at"].is_valid())
    hidden = descend(~generated, positions(rows["parent_id"], rows["id"]))
    patches = spans.filter(among(spans["text_id"], rows["id"].filter(hidden & generated)))
    owners, texts = positions(patches["text_id"], rows["id"]), rows["text"]
    words = [
        texts[owner].as_py()[span["text_start"] : span["text_end"]]
        for owner, span in zip(owners, patches.to_pylist(), strict=True)
    ]
    shown = pa.array(np.arange(len(rows)), mask=hidden)
    # A topic is often the source's title or first line.
    visible = with_columns(rows, text=texts.take(shown), raw_text=rows["raw_text"].take(shown), topic=None)
    return visible, patches.append_column("replacement", pa.array(words, pa.string()))


def fill(release: str | Path | Release, out: str | Path, recipe: Recipe | str | Path = ".") -> Release:
    """Write to `out` a verified copy of `release` with its text, read from the sources of `recipe`."""
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    release = open_release(release, recipe.folder)
    if release.has_text:
        raise InputError(f"Release {release.name} already has its text.")
    for file in release.manifest["files"]:
        release.checked(file)
    rows = _filled(from_release(release).rows, _source_texts(recipe), release)
    with files.staged(Path(out)) as draft:
        (draft / "ledger").mkdir()
        for file in ("spans.parquet", *(f"ledger/{name}.parquet" for name in LEDGER)):
            shutil.copyfile(release.path / file, draft / file)
        files.write_rows(draft, rows)
        written = files.seal(
            draft, release.manifest | {"text_withheld": False, "filled_from": release.sha256}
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
    patches = defaultdict[str, list[Row]](list)
    for patch in pq.read_table(release.checked("ledger/patches.parquet")).to_pylist():
        patches[patch["text_id"]].append(patch)
    ids, parents = rows["id"].to_pylist(), positions(rows["parent_id"], rows["id"])
    for index in np.argsort(depths(parents)):
        if texts[index] is None:
            texts[index] = raws[index] = _patched(texts[parents[index]], patches[ids[index]])
    return with_columns(rows, text=texts, raw_text=raws)


def _patched(parent: str, patches: list[Row]) -> str:
    pieces, position = [], 0
    for patch in patches:
        pieces += [parent[position : patch["parent_start"]], patch["replacement"]]
        position = patch["parent_end"]
    return "".join(pieces) + parent[position:]
