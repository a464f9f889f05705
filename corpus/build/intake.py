"""Reading a recipe's sources into one table, behind the frozen rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus.build.progress import Progress
from corpus.gates.admission import admit
from corpus.gates.sieve import Mask, Sieve, among, mask
from corpus.recipe import Recipe, Source
from corpus.sources import read_source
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
    admitted, inputs, origins = [], [], {}
    for source in recipe.sources:
        found = read_source(source, recipe)
        admitted.append(admit(found.rows, source, recipe))
        admitted[-1].rejections.append(found.rejections)
        inputs += [table.select(["source", "source_id"]) for table in (found.rows, found.rejections)]
        origins[source.name] = found.origin | {"rows_read": found.read}
        progress.update(len(admitted))
    sieve = Sieve(frozen)
    sieve.extend(*admitted)
    is_frozen = np.arange(len(sieve.keep)) < len(frozen)
    absent = is_frozen & ~among(sieve.rows["id"], sieve.rows["id"].filter(sieve.keep & ~is_frozen))
    # The frozen version of a row stands in for what its source gives today.
    sieve.keep &= is_frozen | ~among(sieve.rows["id"], frozen["id"])
    return Intake(sieve, is_frozen, absent, pa.concat_tables(inputs), origins)


def excluded_sources(recipe: Recipe) -> list[Source]:
    """The entries of `exclude`, set so that every text counts whatever its labels say."""
    sources = [
        Source(name=entry, path=entry) if isinstance(entry, str) else entry for entry in recipe.exclude
    ]
    unread = dict.fromkeys(("date", "provenance", "parent", "generator", "rewriter", "method"), "")
    return [
        source.model_copy(
            update={
                "role": "benchmark",
                "columns": source.columns if source.format else unread | source.columns,
            }
        )
        for source in sources
    ]


class Exclusions:
    """The texts that `exclude` names, whose matches stay out of the build."""

    def __init__(self, recipe: Recipe) -> None:
        self._settings = recipe.similarity
        self._references = {}
        #: For the manifest: what was checked, and how many rows matched it.
        self.record: dict[str, dict[str, Any]] = {}
        for source in excluded_sources(recipe):
            found = read_source(source, recipe)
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
