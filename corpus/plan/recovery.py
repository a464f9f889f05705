"""Stored jobs for generated rows that the journal does not know.

They come from a release that was frozen elsewhere, or from a catalog of format 1, whose journal held only replies.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from corpus.catalog.journal import Journal
from corpus.plan.conditions import StepConditions, with_answers
from corpus.plan.originals import Originals, trimming_of, with_hashes
from corpus.plan.stored_jobs import Conditions, StoredJob, StoredRejection, StoredText
from corpus.recipe import Recipe, Rewriter
from corpus.records import Row, digest
from corpus.rewriters.methods import TRAJECTORY
from corpus.schema import HUMAN, RAW_AI

#: The journal's note that the rows of a catalog of format 1 have been recovered, or given up.
RECOVERED_NOTE = "recovered"
_LINEAGE = (
    "provenance",
    "generator",
    "generator_family",
    "topic_writer_family",
    "rewriter",
    "rewriter_family",
    "rewriter_model_family",
    "method",
    "perturbed",
)
_WRITERS_COLUMNS = ("generator_revision", "edit_ratio", "method", "prompt_style", "cut", "edit_scope")


class Recovery:
    """Reads jobs off the rows that were built under `recipe`. `uses` gives the row that each request went into."""

    def __init__(
        self, rows: Sequence[Row], recipe: Recipe, uses: Mapping[str, str], journal: Journal
    ) -> None:
        self._recipe = recipe
        self._journal = journal
        self._conditions = StepConditions(recipe)
        self._steps = {step.name: step for step in (*recipe.generators, *recipe.rewriters)}
        self._by_id = {row["id"]: row for row in rows}
        self._groups = defaultdict[str, list[Row]](list)
        for row in rows:
            self._groups[row["group_id"]].append(row)
        self._requests = defaultdict[str, list[str]](list)
        for request, row_id in sorted(uses.items()):
            self._requests[row_id].append(request)

    def register_originals(self, originals: Originals) -> None:
        """Give the source rows their identities, under the splits that they had."""
        trimmings = {source.name: trimming_of(source) for source in self._recipe.sources}
        roots = [row for row in self._by_id.values() if _is_root(row)]
        for row in roots:
            with_hashes(row, trimmings)
            row["forced"] = row["source_family"] in self._recipe.splits.hold_out.sources
        originals.register(roots, self._recipe)

    def jobs(self, wanted: Iterable[Row], rejections: Sequence[Row]) -> list[StoredJob]:
        """The jobs that made the `wanted` rows, and those that the `rejections` of planned texts say failed."""
        jobs: dict[tuple[str, str], StoredJob] = {}
        # The newest last, so that it is the one that a step finds where an older frozen row has the same name.
        rows = sorted(wanted, key=lambda row: row["generated_at"])
        later_versions = {row["id"] for row in rows if self._version(row) > 0}
        next_version = {row["parent_id"]: row for row in rows if row["id"] in later_versions}
        found = []
        for row in rows:
            parent = self._by_id.get(row["parent_id"]) or self._original_of(row)
            if parent is None or row["id"] in later_versions:
                continue
            versions = [row]
            while versions[-1]["id"] in next_version:
                versions.append(next_version[versions[-1]["id"]])
            job = self._job(versions[0], parent, versions)
            if older := jobs.get((job.parent, job.step)):
                found.append(older.model_copy(update={"conditions": _UNKNOWN}))
            jobs[job.parent, job.step] = job
        for lost in rejections:
            self._add_rejection(lost, jobs)
        return found + [_explained(job) for job in jobs.values()]

    def _add_rejection(self, lost: Row, jobs: dict[tuple[str, str], StoredJob]) -> None:
        step = lost["rewriter"] or lost["generator"]
        parent = self._parent_of_lost(lost) if step in self._steps else None
        if parent is None or lost["reason"] == "parent_rejected":
            return
        place = (_name_of(parent), step)
        if place not in jobs and lost["id"]:
            jobs[place] = self._job(lost, parent, [])
        if place in jobs:
            fields = {name: lost[name] for name in ("reason", "detail", "raw_text")}
            rejection = StoredRejection(**fields, requests=lost["request_ids"])
            earlier = jobs[place].rejections
            earlier.insert(len(earlier) if lost["id"] else 0, rejection)

    def _parent_of_lost(self, lost: Row) -> Row | None:
        step = self._steps[lost["rewriter"] or lost["generator"]]
        if not isinstance(step, Rewriter):
            return self._original_of(lost)
        candidates = [
            row
            for row in self._groups[lost["group_id"]]
            if (row["source_id"], row["generator"], row["rewriter"])
            == (lost["source_id"], lost["generator"], step.after)
        ]
        return max(candidates, key=self._version, default=None)

    def _original_of(self, draft: Row) -> Row | None:
        humans = [
            row for row in self._groups[draft["group_id"]] if _is_root(row) and row["provenance"] == HUMAN
        ]
        # A group keeps its id when its original's text is replaced, and the rows of the old text are retired.
        return min(
            humans,
            key=lambda row: (
                row.get("retired") != draft.get("retired", False),
                row["source_id"] != draft["source_id"],
            ),
            default=None,
        )

    def _root_of(self, row: Row) -> Row:
        while row["generated_at"] is not None:
            row = self._by_id.get(row["parent_id"]) or self._original_of(row) or row | {"generated_at": None}
        return row

    @staticmethod
    def _version(row: Row) -> int:
        method = row["method"] or ""
        return int(method[-1]) - 1 if method.startswith("trajectory_v") else 0

    def _job(self, first: Row, parent: Row, versions: Sequence[Row]) -> StoredJob:
        """`first` is the job's first row, or the rejection of it."""
        name = first["rewriter"] or first["generator"]
        step = self._steps.get(name)
        root = self._root_of(parent)
        planned = len(TRAJECTORY) if (first["method"] or "").startswith("trajectory") else 1
        ids = [row["id"] for row in versions] or [first["id"]]
        ids += [digest(ids[0], version) for version in range(len(ids), planned)]
        lineage = {column: first.get(column) for column in _LINEAGE if first.get(column) is not None}
        family_models = {}
        conditions = _UNKNOWN
        if step:
            family_models = self._conditions.family_models(step) if versions else {}
            answered = self._revisions(step.model_names, first, versions)
            conditions = with_answers(self._conditions.of(step, root), step, answered)
        if first["provenance"] == RAW_AI:
            lineage["parent_id"] = None
        return StoredJob(
            key=digest("recovered", ids[0]),
            root=_name_of(root),
            parent=_name_of(parent),
            source=root["source"],
            source_id=root["source_id"],
            step=name,
            conditions=conditions,
            form="",
            lineage=lineage,
            family_models=family_models,
            ids=ids,
            texts=[self._text(row, root) for row in versions],
            rejections=[],
            recovered=True,
        )

    def _revisions(self, models: Sequence[str], first: Row, versions: Sequence[Row]) -> dict[str, set[str]]:
        """The revisions that answered for each model."""
        requests = [request for row in versions for request in self._requests[row["id"]]]
        replies = [self._journal.replies[request] for request in requests if request in self._journal.replies]
        answered = {}
        for name in models:
            weights = self._recipe.model(name).model
            answered[name] = {
                reply.revision for reply in replies if reply.revision and reply.model == weights
            }
            if first["provenance"] == RAW_AI and first.get("generator_revision"):
                answered[name] = {first["generator_revision"]}
        return answered

    def _text(self, row: Row, root: Row) -> StoredText:
        columns = {name: row[name] for name in _WRITERS_COLUMNS if row[name] is not None}
        if row["provenance"] != RAW_AI:
            columns.pop("generator_revision", None)
        elif row["topic"] != root["topic"]:
            columns["topic"] = row["topic"]
        return StoredText(
            text=row["text"],
            raw_text=row["raw_text"],
            requests=self._requests[row["id"]],
            columns=columns,
            generated_at=row["generated_at"],
        )


#: Of a step that the recipe no longer had. No step of today asks for such work.
_UNKNOWN = Conditions(settings="unknown", models=[])


def _name_of(row: Row) -> str:
    """What the jobs on a row are stored under."""
    return str(row.get("identity", row["id"]))


def _is_root(row: Row) -> bool:
    from_source = row["generated_at"] is None and row["parent_id"] is None
    return (
        from_source and row["provenance"] in (HUMAN, RAW_AI) and not row["benchmark"] and not row["perturbed"]
    )


def _explained(job: StoredJob) -> StoredJob:
    """A trajectory in a release may have lost its last versions to a freeze's options, with no reason here."""
    if job.failed and not job.rejections:
        job.rejections.append(StoredRejection(reason="not_released", detail=None, raw_text=None, requests=[]))
    return job
