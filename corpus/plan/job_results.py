"""What finished jobs leave: rows, rejections, and the requests behind each."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from corpus.catalog.writing import now
from corpus.generators.writers import AcceptedText, Fault, RejectedText
from corpus.plan.jobs import Job
from corpus.records import Row, sha256
from corpus.schema import TEXT_COLUMNS
from corpus.thai import canonical, count_words, equivalent_words, language

_INHERITED = [column.name for column in TEXT_COLUMNS if column.inherited]


class JobResults:
    """Collects the rows and the rejections of the jobs that have finished."""

    def __init__(self, min_words: int, frozen: Mapping[str, Row]) -> None:
        self.frozen = frozen
        #: New rows only: a frozen one is already in the catalog.
        self.rows: list[Row] = []
        self.rejections: list[Row] = []
        #: The requests that each row was made from.
        self.uses: dict[str, list[str]] = {}
        #: How many planned texts have been made or rejected.
        self.finished = 0
        self._min_words = min_words
        self._rejected_requests: set[str] = set()

    def add(
        self, job: Job, parent: Row, accepted: Sequence[AcceptedText], rejected: Sequence[RejectedText]
    ) -> Row | None:
        """Record a finished job. Returns the row for its children, if it made one."""
        lineage = _lineage(job, parent)
        rejected = list(rejected)
        made = 0
        for row_id, text in zip(job.ids, accepted, strict=False):
            row = self.frozen.get(row_id)
            if row is None:
                row = _row(row_id, parent, lineage, text)
                if fault := self._too_short(row):
                    rejected += [
                        RejectedText(fault, lost.raw_text, lost.replies) for lost in accepted[made:][::-1]
                    ]
                    break
                self.rows.append(row)
            self.uses[row_id] = [reply.request_id for reply in text.replies]
            parent = row
            made += 1
        while made < len(job.ids) and job.ids[made] in self.frozen:
            parent = self.frozen[job.ids[made]]
            made += 1
        self.finished += made

        failed = made < len(job.ids)
        cause = rejected.pop() if failed and rejected else RejectedText(Fault("unchanged"))
        for lost in rejected:
            self._reject(None, lineage, lost)
        if not failed:
            return parent
        self._reject(job.ids[made], lineage, cause)
        self._reject_descendants(job, job.ids[made + 1 :], lineage, job.ids[made])
        return None

    def _reject_descendants(self, job: Job, ids: Sequence[str], lineage: Row, lost_id: str) -> None:
        for row_id in ids:
            self._reject(row_id, lineage, RejectedText(Fault("parent_rejected", lost_id)))
        for child in job.children:
            self._reject_descendants(child, child.ids, _lineage(child, lineage), lost_id)

    def _reject(self, row_id: str | None, lineage: Row, lost: RejectedText) -> None:
        """`row_id` is the planned text that was lost, or None where only a reply was."""
        requests = [reply.request_id for reply in lost.replies]
        # A group's drafts share the requests for its topic.
        if row_id is None and requests and self._rejected_requests.issuperset(requests):
            return
        self._rejected_requests.update(requests)
        if row_id is not None:
            self.finished += 1
        found = {"id": row_id, "raw_text": lost.raw_text, "request_ids": requests}
        self.rejections.append(lineage | lost.fault._asdict() | found)

    def _too_short(self, row: Row) -> Fault | None:
        if row["perturbed"] or equivalent_words(row["words"], row["language"]) >= self._min_words:
            return None
        return Fault("too_short", f"{row['words']} words")


def _lineage(job: Job, parent: Row) -> Row:
    inherited = {name: parent.get(name) for name in _INHERITED}
    return inherited | {"benchmark": False, "perturbed": False} | job.writer.lineage(parent)


def _row(row_id: str, parent: Row, lineage: Row, accepted: AcceptedText) -> Row:
    text = accepted.text
    readable = canonical(text) if lineage["perturbed"] else text
    generated_at = now()
    if accepted.replies:
        last = max(reply.created_at for reply in accepted.replies)
        generated_at = datetime.fromtimestamp(last, UTC).replace(tzinfo=None)
    return {
        "id": row_id,
        "parent_id": parent["id"],
        **lineage,
        "text": text,
        "raw_text": accepted.raw_text,
        "text_sha256": sha256(text),
        "language": language(readable),
        "chars": len(text),
        "words": count_words(readable),
        "generated_at": generated_at,
        **accepted.columns,
    }
