"""What trainers and curators do with finished releases: load and compare them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from corpus.catalog import counts
from corpus.errors import InputError
from corpus.records import TEXTS
from corpus.releases.folder import Release, open_release, releases_in
from corpus.schema import SPLITS

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict


def load(release: str | Path | Release, split: str | None = None) -> "Dataset | DatasetDict":
    """One split as a `datasets.Dataset`, or all four as a `DatasetDict`. The files' hashes are checked."""
    from datasets import Dataset, DatasetDict

    release = open_release(release)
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

    `moved` and `changed` are empty unless a promise was broken.
    """
    latest = [] if old and new else releases_in(Path(folder))
    if not (old and new) and len(latest) < (1 if old else 2):
        raise InputError("There are not two releases here. Name the two to compare.")
    before = open_release(old or latest[-2], Path(folder))
    after = open_release(new or latest[-1], Path(folder))
    tables = {name: _light(release) for name, release in (("old", before), ("new", after))}
    with counts.counting(**tables) as count:
        found = {name: count(f"diff_{name}") for name in ("added", "removed")}
        (shared,) = count("diff_shared")
    recipes = before.manifest["recipe"], after.manifest["recipe"]
    keys = sorted(key for key in {*recipes[0], *recipes[1]} if recipes[0].get(key) != recipes[1].get(key))
    return {"old": before.name, "new": after.name, **found, **shared, "recipe_changes": keys}


def _light(release: Release) -> pa.Table:
    columns = [name for name in TEXTS.names if name not in ("text", "raw_text")]
    return pa.concat_tables(release.read(split, columns) for split in SPLITS)
