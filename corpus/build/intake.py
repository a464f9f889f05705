"""Reading a recipe's sources into one table, behind the frozen rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from corpus.caching import BuildCache
from corpus.catalog.strikes import Strike
from corpus.columns import Mask, mask, positions
from corpus.gates.admission import admit
from corpus.gates.filtered_rows import FilteredRows
from corpus.long_columns import gather_rows, map_blocks
from corpus.progress import Progress
from corpus.recipe import Recipe, Source
from corpus.records import checksums
from corpus.scratch import ScratchSpace
from corpus.sources import keys_to_keep, read_source
from corpus.sources.reading import read_references
from corpus.splits.similarity import find_matches
from corpus.thai import canonical_array


@dataclass(frozen=True)
class AdmittedSources:
    """The rows of all sources, behind the guards of earlier releases."""

    sieve: FilteredRows
    #: Every row that was read, as `source` and `source_id`.
    inputs: pa.Table
    origins: dict[str, Any]


def take_in(recipe: Recipe, frozen: pa.Table, cache: BuildCache, progress: Progress) -> AdmittedSources:
    progress.stage("Reading sources", len(recipe.sources))
    admitted = []
    inputs = []
    origins = {}
    for source, (rows, ids, origin) in zip(recipe.sources, _admitted(recipe, cache, progress), strict=True):
        admitted.append(rows)
        inputs.append(ids)
        origins[source.name] = origin
        progress.update(len(admitted))
    sieve = FilteredRows(frozen, cache.scratch, guards=len(frozen))
    sieve.extend(*admitted)
    return AdmittedSources(sieve, pa.concat_tables(inputs), origins)


def _admitted(
    recipe: Recipe, cache: BuildCache, progress: Progress
) -> Iterator[tuple[FilteredRows, pa.Table, dict[str, Any]]]:
    """Each source's rows, the ids that it gave, and where they came from."""

    def read(source: Source) -> tuple[FilteredRows, pa.Table, dict[str, Any]]:
        found = read_source(source, recipe, cache.scratch)
        for pattern in found.idle_patterns:
            progress.note(
                f"In source \"{source.name}\", the strip pattern '{pattern}' matches no text. "
                "It sees raw_text, with its markup and line breaks."
            )
        if left_out := found.origin.get("left_out_columns"):
            progress.note(
                f'Source "{source.name}" has columns that are not used: {", ".join(left_out)}. '
                f"To have them in the catalog and in releases, add {keys_to_keep(left_out)}."
            )
        sieve = admit(found.rows, source, recipe, cache)
        sieve.rejections.append(found.rejections)
        inputs = [table.select(["source", "source_id"]) for table in (found.rows, found.rejections)]
        return sieve, pa.concat_tables(inputs), found.origin | {"rows_read": found.read}

    # Small files leave cores idle, so two are read at once. A user's reader or a stream may not bear that.
    if len(recipe.sources) == 1 or not all(source.path for source in recipe.sources):
        yield from map(read, recipe.sources)
        return
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(read, recipe.sources)


class Exclusions:
    """The texts that `exclude` names, whose matches stay out of the build."""

    def __init__(self, recipe: Recipe, scratch: ScratchSpace) -> None:
        self._settings = recipe.similarity
        self._references = {}
        #: For the manifest: what was checked, and how many rows matched it.
        self.record: dict[str, dict[str, Any]] = {}
        for source in recipe.excluded_sources:
            found = read_references(source, recipe, scratch)
            texts = map_blocks(
                partial(canonical_array, markup=source.markup), found.rows["raw_text"], scratch
            )
            self._references[source.name] = texts, found.rows["source_id"]
            self.record[source.name] = found.origin | {"texts": len(texts), "matched": 0}

    def apply(self, sieve: FilteredRows, candidates: Mask) -> None:
        """Reject the candidates that match."""
        for name, (texts, ids) in self._references.items():
            among_kept = candidates & sieve.live & ~mask(sieve.rows["benchmark"])
            pairs = find_matches(
                sieve.rows["text"], texts, self._settings, keep=among_kept, scratch=sieve.scratch
            )
            match = np.full(len(candidates), -1)
            match[pairs["a"].to_numpy()] = pairs["b"].to_numpy()
            self.record[name]["matched"] += int((match >= 0).sum())
            theirs = ids.take(pa.array(match, mask=match < 0))
            sieve.reject(match >= 0, "excluded", detail=name, duplicate_of=theirs)


def reject_struck(sieve: FilteredRows, strikes: Sequence[Strike], candidates: Mask) -> None:
    """Reject the candidates that the curator has struck, with the curator's reason as the detail."""
    if not strikes:
        return
    places = np.flatnonzero(candidates)
    rows = gather_rows(sieve.rows.select(["text_sha256", "raw_text"]), places, sieve.scratch)
    by_text = positions(rows["text_sha256"], [strike.text_sha256 for strike in strikes])
    by_raw = positions(checksums(rows["raw_text"]), [strike.raw_sha256 for strike in strikes])
    found = np.full(len(candidates), -1)
    found[places] = np.maximum(by_text, by_raw)
    reasons = pa.array([strike.reason for strike in strikes]).take(np.maximum(found, 0))
    sieve.reject(found >= 0, "struck", detail=reasons)
