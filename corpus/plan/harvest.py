"""What finished jobs leave: rows, rejections, and the requests behind each."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from corpus.catalog.writing import now
from corpus.generators.drafts import Drafter
from corpus.generators.tasks import Dropped, Fault, Written
from corpus.plan.crew import Crew
from corpus.plan.jobs import Job
from corpus.records import AI_EDITED_HUMAN, AI_ORIGIN, RAW_AI, REWRITTEN_AI, Row, sha256
from corpus.thai import canonical, count_words, equivalent_words, language

#: What every row of a group has from its original.
_SHARED = (
    *("group_id", "cluster_id", "split", "source", "source_family", "source_id"),
    *("topic", "domain", "author", "document", "license", "url"),
)
_FROM_PARENT = ("topic_writer_family", "generator", "generator_family", "generator_revision")


class Harvest:
    def __init__(self, crew: Crew, frozen: Mapping[str, Row]) -> None:
        self._crew, self.frozen = crew, frozen
        #: New rows only: a frozen one is already in the catalog.
        self.rows: list[Row] = []
        self.rejections: list[Row] = []
        #: The requests that each row was made from.
        self.uses: dict[str, list[str]] = {}
        self.finished = 0
        self._dropped: set[str] = set()

    def take(
        self, job: Job, parent: Row, written: Sequence[Written], dropped: Sequence[Dropped]
    ) -> Row | None:
        """Record a finished job. Returns the row for its children, if it made one."""
        about, dropped = self._lineage(job, parent), list(dropped)
        made = 0
        for name, version in zip(job.ids, written, strict=False):
            row = self.frozen.get(name) or self._row(job, parent, name, about, version)
            if name not in self.frozen and (fault := self._too_short(row)):
                dropped += [Dropped(fault, lost.raw_text, lost.replies) for lost in reversed(written[made:])]
                break
            self.uses[name] = [reply.request_id for reply in version.replies]
            self.rows += [] if name in self.frozen else [row]
            parent, made = row, made + 1
        while made < len(job.ids) and job.ids[made] in self.frozen:
            parent, made = self.frozen[job.ids[made]], made + 1
        self.finished += made
        for lost in dropped[: -1 if made < len(job.ids) else None]:
            self._reject(None, about, lost)
        if made == len(job.ids):
            return parent
        self._reject(job.ids[made], about, dropped[-1] if dropped else Dropped(Fault("unchanged")))
        self._orphan(job, job.ids[made + 1 :], about, job.ids[made])
        return None

    def _orphan(self, job: Job, ids: Sequence[str], about: Row, cause: str) -> None:
        for name in ids:
            self._reject(name, about, Dropped(Fault("parent_rejected", cause)))
        for child in job.children:
            self._orphan(child, child.ids, self._lineage(child, about), cause)

    def _reject(self, name: str | None, about: Row, lost: Dropped) -> None:
        """`name` is the planned text that was lost, or None where only a reply was."""
        requests = [reply.request_id for reply in lost.replies]
        # A group's drafts share the requests for its topic.
        if name is None and requests and self._dropped.issuperset(requests):
            return
        self._dropped.update(requests)
        self.finished += name is not None
        found = {"id": name, "raw_text": lost.raw_text, "request_ids": requests}
        self.rejections.append(about | lost.fault._asdict() | found)

    def _lineage(self, job: Job, parent: Row) -> Row:
        crew, worker = self._crew, job.worker
        row = {column: parent[column] for column in _SHARED} | {"benchmark": False, "perturbed": False}
        family = crew.model_family[worker.step.name]
        if isinstance(worker, Drafter):
            writer = crew.topic_writer(worker, job.root)
            return row | {
                "provenance": RAW_AI,
                "generator": worker.step.name,
                "generator_family": family,
                "method": worker.step.method,
                "topic_writer_family": writer and crew.model_families[writer.name],
            }
        human = parent["provenance"] if worker.perturbs else AI_EDITED_HUMAN
        return (row | {column: parent.get(column) for column in _FROM_PARENT}) | {
            "provenance": REWRITTEN_AI if parent["provenance"] in AI_ORIGIN else human,
            "rewriter": worker.step.name,
            "rewriter_family": worker.step.family_name,
            "rewriter_model_family": family,
            "method": worker.step.method.rpartition(":")[2],
            "perturbed": worker.perturbs,
        }

    def _row(self, job: Job, parent: Row, name: str, about: Row, written: Written) -> Row:
        text, is_draft = written.text, about["provenance"] == RAW_AI
        observed = canonical(text) if about["perturbed"] else text
        times = [
            datetime.fromtimestamp(reply.created_at, UTC).replace(tzinfo=None) for reply in written.replies
        ]
        row = about | {
            "id": name,
            "parent_id": None if is_draft else parent["id"],
            "text": text,
            "raw_text": written.raw_text,
            "text_sha256": sha256(text),
            "language": language(observed),
            "chars": len(text),
            "words": count_words(observed),
            "generated_at": max(times) if times else now(),
        }
        if is_draft:
            row["generator_revision"] = written.replies[-1].revision
        return {**row, **written.columns}

    def _too_short(self, row: Row) -> Fault | None:
        short = equivalent_words(row["words"], row["language"]) < self._crew.recipe.text.min_words
        return Fault("too_short", f"{row['words']} words") if short and not row["perturbed"] else None
