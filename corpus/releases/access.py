"""What trainers and curators do with finished releases: load and compare them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import counts
from corpus.columns import Integers, positions
from corpus.errors import InputError
from corpus.records import ID_STEM, TEXTS
from corpus.releases.folder import Release, open_release, releases_in
from corpus.schema import SPLITS

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

#: Columns whose values differ from row to row, so that a diff only counts their corrections.
_ROW_BY_ROW = ("text_sha256", "source_id", "author", "document", "topic", "url", "written_at")
_CORRECTABLE = (
    "provenance",
    "license",
    "domain",
    "source",
    "source_family",
    "generator",
    "generator_family",
    "rewriter",
    "rewriter_family",
    "rewriter_model_family",
    *_ROW_BY_ROW,
)


def load(
    release: str | Path | Release, split: str | None = None, folder: str | Path = "."
) -> "Dataset | DatasetDict":
    """One split as a `datasets.Dataset`, or all four as a `DatasetDict`. The files' hashes are checked."""
    from datasets import Dataset, DatasetDict

    release = open_release(release, folder)
    if not release.has_text:
        raise InputError(f"Release {release.name} was frozen without text. Run `corpus fill` on it first.")
    if split is None:
        return DatasetDict({name: load(release, name) for name in SPLITS})
    # With a fingerprint given, `datasets` does not hash the whole table again.
    return Dataset(release.read(split), split=split, fingerprint=f"{release.sha256[:32]}-{split}")


def diff(
    old: str | Path | Release | None = None, new: str | Path | Release | None = None, folder: str | Path = "."
) -> dict[str, Any]:
    """What changed between two releases, by default the last two of `folder`.

    `corrected` has an entry for each source, column and change of value. A row whose text, class or lineage was
    corrected is also among the `removed`, and its successor among the `added`. `moved` and `changed` are empty
    unless a promise was broken.
    """
    latest = [] if old and new else releases_in(folder)
    if not (old and new) and len(latest) < (1 if old else 2):
        raise InputError("There are not two releases here. Name the two to compare.")
    before = open_release(old or latest[-2], folder)
    after = open_release(new or latest[-1], folder)
    tables = {name: _light(release) for name, release in (("old", before), ("new", after))}
    with counts.counting(**tables) as count:
        found = {name: count(f"diff_{name}") for name in ("added", "removed")}
        (shared,) = count("diff_shared")
    found["corrected"] = _corrections(tables["old"], tables["new"])
    recipes = before.manifest["recipe"], after.manifest["recipe"]
    keys = sorted(key for key in {*recipes[0], *recipes[1]} if recipes[0].get(key) != recipes[1].get(key))
    return {"old": before.name, "new": after.name, **found, **shared, "recipe_changes": keys}


def _light(release: Release) -> pa.Table:
    columns = [name for name in TEXTS.names if name not in ("text", "raw_text")]
    return pa.concat_tables(release.read(split, columns) for split in SPLITS)


def _corrections(old: pa.Table, new: pa.Table) -> list[dict[str, Any]]:
    earlier = _predecessors(old, new)
    new = new.filter(earlier >= 0)
    old = old.take(earlier[earlier >= 0])
    found = []
    for column in _CORRECTABLE:
        values = {"old": old[column].cast(pa.string()), "new": new[column].cast(pa.string())}
        differs = pc.not_equal(*(side.fill_null("") for side in values.values()))
        changes = pa.table({"source": new["source"], "id": new["id"], **values}).filter(differs)
        keys = ["source"] if column in _ROW_BY_ROW else ["source", "old", "new"]
        for entry in (
            changes.group_by(keys)
            .aggregate([("id", "count"), ("id", "min")])
            .sort_by([(key, "ascending") for key in keys])
            .to_pylist()
        ):
            found.append(
                {
                    "source": entry["source"],
                    "column": "text" if column == "text_sha256" else column,
                    "old": entry.get("old"),
                    "new": entry.get("new"),
                    "texts": entry["id_count"],
                    "example": entry["id_min"],
                }
            )
    return found


def _predecessors(old: pa.Table, new: pa.Table) -> Integers:
    """For each new row, the old row that it is: by its id, the stem of its id, its text, or its source's id."""
    found = np.full(len(new), -1)
    for old_keys, new_keys in zip(_identities(old), _identities(new), strict=True):
        unclaimed = pc.if_else(pa.array(~np.isin(np.arange(len(old)), found)), old_keys, None)
        found = np.where(found >= 0, found, positions(new_keys, unclaimed))
    return found


def _identities(rows: pa.Table) -> list[pa.ChunkedArray]:
    place = pc.binary_join_element_wise(rows["source"], rows["source_id"], ":")
    return [
        rows["id"],
        pc.utf8_slice_codeunits(rows["id"], 0, ID_STEM),
        rows["text_sha256"],
        pc.if_else(rows["generated_at"].is_null(), place, None),
    ]
