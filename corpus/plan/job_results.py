"""What finished jobs leave: rows, rejections, and the requests behind each."""

from collections.abc import Container, Sequence

from corpus.catalog.journal import Journal
from corpus.plan.conditions import form_of
from corpus.plan.jobs import Job
from corpus.plan.roster import WriterRoster
from corpus.plan.stored_jobs import StoredJob, StoredJobs, StoredRejection, StoredText
from corpus.records import Row, sha256
from corpus.schema import AI_ORIGIN, HUMAN, RAW_AI, TEXT_COLUMNS
from corpus.thai import TEXT_RULES, canonical, count_words, equivalent_words, language

_INHERITED = [column.name for column in TEXT_COLUMNS if column.inherited]


class JobResults:
    """Turns stored jobs into rows and rejections, under today's names, families and limits."""

    def __init__(self, writers: WriterRoster, journal: Journal) -> None:
        self.rows: list[Row] = []
        self.rejections: list[Row] = []
        #: The requests that each row was made from.
        self.uses: dict[str, list[str]] = {}
        #: How many planned texts have been made or rejected.
        self.finished = 0
        self._writers = writers
        self._journal = journal
        self._forms = {source.name: form_of(source, TEXT_RULES) for source in writers.recipe.sources}
        self._rejected_requests: set[str] = set()

    def add(self, job: Job, stored: StoredJob, parent: Row) -> Row | None:
        """Record a finished job. Returns the row for its children, if it made one."""
        lineage = _inherited(parent) | job.writer.lineage(parent)
        if lineage["provenance"] == RAW_AI:
            made_by = stored.lineage | self._writers.families_today(stored)
            lineage["topic_writer_family"] = made_by.get("topic_writer_family")
        rejections = list(stored.rejections)
        made = 0
        for text in stored.texts:
            row = self._row(stored, made, parent, lineage)
            if self._is_too_short(row):
                detail = f"{row['words']} words"
                rejections += [
                    StoredRejection(
                        reason="too_short", detail=detail, raw_text=lost.raw_text, requests=lost.requests
                    )
                    for lost in reversed(stored.texts[made:])
                ]
                break
            self.rows.append(row)
            self.uses[row["id"]] = text.requests
            parent = row
            made += 1
        self.finished += made

        cause = rejections.pop() if made < len(job.ids) else None
        for rejection in rejections:
            self._reject(None, lineage, rejection)
        if cause is None:
            return parent
        self._reject(job.ids[made], lineage, cause)
        self._reject_descendants(job, job.ids[made + 1 :], lineage, job.ids[made])
        return None

    def keep_frozen(
        self, roots: Sequence[Row], stored: StoredJobs, unused: Container[str], frozen: Container[str]
    ) -> None:
        """Add the frozen rows that no step asks for any more, for as long as their parent is there."""
        parents = [(row["identity"], row) for row in roots] + [(row["id"], row) for row in self.rows]
        for name, parent in parents:
            for job in stored.of_parent(name):
                if job.key not in unused or not _may_descend(job.lineage, parent):
                    continue
                lineage = _inherited(parent) | job.lineage | self._writers.families_today(job)
                row = parent
                for version, text in enumerate(job.texts):
                    if job.ids[version] not in frozen:
                        break
                    row = self._row(job, version, row, lineage)
                    self.rows.append(row)
                    self.uses[row["id"]] = text.requests
                    parents.append((row["id"], row))

    def _row(self, stored: StoredJob, version: int, parent: Row, lineage: Row) -> Row:
        written = stored.texts[version]
        text = written.text
        if stored.form != self._forms[lineage["source"]] and not lineage["perturbed"]:
            text = canonical(self._writers.trimmers[lineage["source"]](text), "none")
        readable = canonical(text) if lineage["perturbed"] else text
        return {
            "id": stored.ids[version],
            "parent_id": parent["id"],
            **lineage,
            "text": text,
            "raw_text": self._raw_text(written) or written.text,
            "text_sha256": sha256(text),
            "language": language(readable),
            "chars": len(text),
            "words": count_words(readable),
            "generated_at": written.generated_at,
            **written.columns,
        }

    def _raw_text(self, stored: StoredText | StoredRejection) -> str | None:
        last = self._journal.replies.get(stored.requests[-1]) if stored.requests else None
        return last.text if last and stored.raw_text is None else stored.raw_text

    def _is_too_short(self, row: Row) -> bool:
        fewest, _ = self._writers.recipe.word_limits(row["source"])
        return not row["perturbed"] and equivalent_words(row["words"], row["language"]) < fewest

    def _reject_descendants(self, job: Job, ids: Sequence[str], lineage: Row, lost_id: str) -> None:
        cause = StoredRejection(reason="parent_rejected", detail=lost_id, raw_text=None, requests=[])
        for row_id in ids:
            self._reject(row_id, lineage, cause)
        for child in job.children:
            self._reject_descendants(
                child, child.ids, _inherited(lineage) | child.writer.lineage(lineage), lost_id
            )

    def _reject(self, row_id: str | None, lineage: Row, lost: StoredRejection) -> None:
        """`row_id` is the planned text that was lost, or None where only a reply was."""
        # A group's drafts share the requests for its topic.
        if row_id is None and lost.requests and self._rejected_requests.issuperset(lost.requests):
            return
        self._rejected_requests.update(lost.requests)
        if row_id is not None:
            self.finished += 1
        found = {
            "id": row_id,
            "reason": lost.reason,
            "detail": lost.detail,
            "raw_text": self._raw_text(lost),
            "request_ids": lost.requests,
        }
        self.rejections.append(lineage | found)


def _may_descend(lineage: Row, parent: Row) -> bool:
    """False where the class of a row's parent or original has been corrected since the row was made."""
    if "rewriter" not in lineage:
        return bool(parent["provenance"] == HUMAN)
    return (lineage["provenance"] in AI_ORIGIN) == (parent["provenance"] in AI_ORIGIN)


def _inherited(parent: Row) -> Row:
    return {name: parent.get(name) for name in _INHERITED} | {"benchmark": False, "perturbed": False}
