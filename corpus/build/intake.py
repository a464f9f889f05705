"""Reading a recipe's sources into one table, behind the frozen rows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus.columns import Mask, among, mask
from corpus.gates.admission import admit
from corpus.gates.sieve import Sieve
from corpus.progress import Progress
from corpus.recipe import Recipe, Source
from corpus.sources import read_source
from corpus.sources.reading import read_references
from corpus.splits.similarity import find_matches
from corpus.thai import canonical_array


@dataclass(frozen=True)
class Intake:
    sieve: Sieve
    frozen: Mask
    #: Frozen rows that no source gave this time. Generated ones are among them.
    absent: Mask
    #: Every row that was read, as `source` and `source_id`.
    inputs: pa.Table
    origins: dict[str, Any]


def take_in(recipe: Recipe, frozen: pa.Table, progress: Progress) -> Intake:
    progress.stage("Reading sources", len(recipe.sources))
    admitted = []
    inputs = []
    origins = {}
    for source, (rows, ids, origin) in zip(recipe.sources, _admitted(recipe, progress), strict=True):
        admitted.append(rows)
        inputs.append(ids)
        origins[source.name] = origin
        progress.update(len(admitted))
    sieve = Sieve(frozen)
    sieve.extend(*admitted)
    is_frozen = np.arange(len(sieve.keep)) < len(frozen)
    absent = is_frozen & ~among(sieve.rows["id"], sieve.rows["id"].filter(sieve.keep & ~is_frozen))
    # The frozen version of a row stands in for what its source gives today.
    sieve.keep &= is_frozen | ~among(sieve.rows["id"], frozen["id"])
    return Intake(sieve, is_frozen, absent, pa.concat_tables(inputs), origins)


def _admitted(recipe: Recipe, progress: Progress) -> Iterator[tuple[Sieve, pa.Table, dict[str, Any]]]:
    """Each source's rows, the ids that it gave, and where they came from."""

    def read(source: Source) -> tuple[Sieve, pa.Table, dict[str, Any]]:
        found = read_source(source, recipe)
        for pattern in found.idle_patterns:
            progress.note(
                f"In source \"{source.name}\", the strip pattern '{pattern}' matches no text. "
                "It sees raw_text, with its markup and line breaks."
            )
        sieve = admit(found.rows, source, recipe)
        sieve.rejections.append(found.rejections)
        inputs = [table.select(["source", "source_id"]) for table in (found.rows, found.rejections)]
        return sieve, pa.concat_tables(inputs), found.origin | {"rows_read": found.read}

    # Small files leave cores idle, so two are read at once. A user's reader or a stream may not bear that.
    if len(recipe.sources) == 1 or not all(source.path for source in recipe.sources):
        yield from map(read, recipe.sources)
        return
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(read, recipe.sources)


def excluded_sources(recipe: Recipe) -> list[Source]:
    return [Source(name=entry, path=entry) if isinstance(entry, str) else entry for entry in recipe.exclude]


class Exclusions:
    """The texts that `exclude` names, whose matches stay out of the build."""

    def __init__(self, recipe: Recipe) -> None:
        self._settings = recipe.similarity
        self._references = {}
        #: For the manifest: what was checked, and how many rows matched it.
        self.record: dict[str, dict[str, Any]] = {}
        for source in excluded_sources(recipe):
            found = read_references(source, recipe)
            texts = canonical_array(found.rows["raw_text"], source.markup)
            self._references[source.name] = texts, found.rows["source_id"]
            self.record[source.name] = found.origin | {"texts": len(texts), "matched": 0, "frozen_matches": 0}

    def apply(self, sieve: Sieve, candidates: Mask, frozen: Mask) -> None:
        """Reject the candidates that match. A frozen row stays, and is counted."""
        for name, (texts, ids) in self._references.items():
            among_kept = candidates & sieve.keep & ~mask(sieve.rows["benchmark"])
            pairs = find_matches(sieve.rows["text"], texts, self._settings, keep=among_kept)
            match = np.full(len(candidates), -1)
            match[pairs["a"].to_numpy()] = pairs["b"].to_numpy()
            self.record[name]["matched"] += int((match[~frozen] >= 0).sum())
            self.record[name]["frozen_matches"] += int((match[frozen] >= 0).sum())
            theirs = ids.take(pa.array(match, mask=match < 0))
            sieve.reject((match >= 0) & ~frozen, "excluded", detail=name, duplicate_of=theirs)
