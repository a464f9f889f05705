"""The placed source rows, and how generated rows join them on the way to the catalog."""

from copy import copy
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.build.history import History
from corpus.build.intake import Exclusions, Intake
from corpus.catalog.journal import Journal
from corpus.catalog.writing import Snapshot
from corpus.columns import Mask, among, mask, pick, to_table, with_columns
from corpus.gates.sieve import Sieve, descend
from corpus.labels import total_edit_ratios
from corpus.plan.scheduler import Scheduler
from corpus.recipe import Recipe
from corpus.records import REJECTIONS, SPANS, TEXTS, Row
from corpus.rewriters import edit_ratio, spans
from corpus.schema import HUMAN, RAW_AI
from corpus.splits.holdouts import tracks
from corpus.splits.leaks import recheck
from corpus.splits.placement import Placement
from corpus.thai import TEXT_RULES


@dataclass(frozen=True)
class Assembly:
    recipe: Recipe
    history: History
    intake: Intake
    exclusions: Exclusions
    placement: Placement

    def retired(self) -> Mask:
        """Frozen rows whose source row has gone, and the rows generated from or for those."""
        sieve = self.intake.sieve
        rows = self.intake.sieve.rows
        generated = mask(rows["generated_at"].is_valid())
        gone = self.intake.absent & ~generated & ~self.placement.heirs
        while gone[needed := sieve.parents[sieve.keep & ~gone & ~generated & (sieve.parents >= 0)]].any():
            gone[needed] = False
        originals = rows["group_id"].filter(gone & among(rows["provenance"], [HUMAN]) & (sieve.parents < 0))
        drafts = generated & (sieve.parents < 0) & among(rows["group_id"], originals)
        return descend(gone | drafts, sieve.parents)

    def parents(self) -> list[Row]:
        """The source rows that generators and rewriters start from."""
        recipe = self.recipe
        sieve = self.intake.sieve
        rows = self.intake.sieve.rows
        if not recipe.generators and not recipe.rewriters:
            return []
        usable = (
            (sieve.keep & ~self.retired() & (sieve.parents < 0) & mask(rows["generated_at"].is_null()))
            & among(rows["provenance"], [HUMAN, RAW_AI])
            & among(rows["source"], [source.name for source in recipe.sources if source.generate])
            & among(rows["split"], recipe.plan.splits)
            & ~(among(rows["language"], ["other"]) | mask(rows["benchmark"]) | mask(rows["perturbed"]))
        )
        table = with_columns(rows.drop_columns("raw_text"), forced=self.placement.forced)
        return list(pick(table, np.flatnonzero(usable)).to_pylist())

    def frozen_generated(self) -> dict[str, Row]:
        rows = self.intake.sieve.rows
        found = pick(rows, np.flatnonzero(mask(rows["generated_at"].is_valid())))
        return {row["id"]: row for row in found.to_pylist()}

    def snapshot(self, scheduler: Scheduler, journal: Journal, *, final: bool) -> Snapshot:
        """The catalog's contents. Only the final one has the leak check, spans and full accounts."""
        sieve = copy(self.intake.sieve)
        matches = self.placement.matches
        sieve.rejections = []
        sieve.extend(Sieve(to_table(sorted(scheduler.results.rows, key=lambda row: row["id"]), TEXTS)))
        new = np.arange(len(sieve.keep)) >= len(self.intake.frozen)
        if final and new.any():
            self.exclusions.apply(sieve, new, np.zeros_like(new))
            matches = recheck(sieve, new, self.recipe.similarity, matches.boilerplate)
        planned = among(sieve.rows["id"], [name for job in scheduler.jobs for name in job.ids])
        retired = np.pad(self.retired(), (0, new.sum())) & ~planned
        live = sieve.keep & ~retired
        edits = _align(sieve, live) if final else SPANS.empty_table()
        sieve.update(total_edit_ratio=pa.array(total_edit_ratios(sieve.rows), from_pandas=True))
        rejections, uses = self._accounts(sieve, live, scheduler, journal if final else None)
        tables = {
            "texts": with_columns(
                sieve.rows, track=tracks(sieve.rows, live), retired=retired, kept=sieve.keep
            ),
            "rejections": pa.concat_tables([*self.intake.sieve.rejections, rejections]),
            "near_duplicates": _named(matches.pairs, sieve.rows["id"], live),
            "spans": edits,
            "links": self.placement.links,
            "inputs": self.intake.inputs,
            "request_uses": pa.table({"request_id": list(uses), "text_id": list(uses.values())}),
        }
        facts = {
            "recipe": self.recipe.model_dump(mode="json", exclude_none=True),
            "sources": self.intake.origins,
            "excluded": self.exclusions.record,
            "boilerplate": matches.boilerplate.to_json(),
            "text_rules": TEXT_RULES,
        }
        return Snapshot(tables, facts)

    def _accounts(
        self, sieve: Sieve, live: Mask, scheduler: Scheduler, journal: Journal | None
    ) -> tuple[pa.Table, dict[str, str]]:
        """The rejections of generated text, and the row that each other request went into."""
        results = scheduler.results
        late = [row for table in sieve.rejections for row in table.to_pylist()]
        rejections = results.rejections + [row | {"request_ids": results.uses[row["id"]]} for row in late]
        kept = set(sieve.rows["id"].filter(live & mask(sieve.rows["generated_at"].is_valid())).to_pylist())
        uses = {
            request: name for name in sorted(results.uses.keys() & kept) for request in results.uses[name]
        }
        known = {request for row in rejections for request in row["request_ids"]}
        for request, name in self.history.uses.items():
            if name in kept and request not in known:
                uses.setdefault(request, name)
        detail = "the recipe no longer asks for it; the reply stays stored"
        for request, reply in journal.replies.items() if journal else ():
            if request not in uses and request not in known:
                rejections.append(
                    {
                        "reason": "unplanned",
                        "detail": detail,
                        "raw_text": reply.text,
                        "request_ids": [request],
                    }
                )
        return to_table(rejections, REJECTIONS), uses


def _align(sieve: Sieve, live: Mask) -> pa.Table:
    """The spans of every derived row. Imported ones get their edit ratio here too."""
    derived = np.flatnonzero(live & (sieve.parents >= 0))
    if not len(derived):
        return SPANS.empty_table()
    ratios = sieve.rows["edit_ratio"].to_numpy().copy()
    ids = sieve.rows["id"]
    texts = sieve.rows["text"]
    tables = []
    for part in np.array_split(derived, len(derived) // 2000 + 1):
        found = []
        for index in part:
            name = ids[index].as_py()
            text = texts[index].as_py()
            parent = texts[sieve.parents[index]].as_py()
            found += [(name, *span) for span in spans(text, parent)]
            if np.isnan(ratios[index]):
                ratios[index] = edit_ratio(text, parent)
        if found:
            tables.append(pa.table(list(map(list, zip(*found, strict=True))), schema=SPANS))
    sieve.update(edit_ratio=pa.array(ratios, from_pandas=True))
    return pa.concat_tables([SPANS.empty_table(), *tables])


def _named(pairs: pa.Table, ids: pa.ChunkedArray, live: Mask) -> pa.Table:
    pairs = pairs.filter(live[pairs["a"].to_numpy()] & live[pairs["b"].to_numpy()])
    ends = ids.take(pairs["a"]), ids.take(pairs["b"])
    ordered = {"a": pc.min_element_wise(*ends), "b": pc.max_element_wise(*ends)}
    return with_columns(pairs.drop_columns(["a", "b"]), **ordered)
