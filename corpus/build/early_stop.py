"""Stopping a build in which a step's first jobs yield nothing, before the others are paid for."""

from collections import Counter, defaultdict

from corpus.errors import EngineError
from corpus.plan.scheduler import RequestScheduler
from corpus.records import Row

#: The jobs that a step may lose before it has one text: as many as a pilot has.
TRIAL_JOBS = 16


class EarlyStop:
    """Watches each step in each language, until it has made one text there."""

    def __init__(self, scheduler: RequestScheduler) -> None:
        self._results = scheduler.results
        self._jobs = {job.ids[0]: job for job in scheduler.unfinished() if job.writer.step.model_names}
        self._working = {_place(row) for row in self._results.rows}
        self._losses = defaultdict[tuple[str, str], list[Row]](list)
        self._rows = len(self._results.rows)
        self._rejections = len(self._results.rejections)
        steps = {job.writer.step.name: job.writer.step for job in self._jobs.values()}
        #: The models whose steps have made no text yet.
        self.on_trial = {name for step in steps.values() for name in step.model_names}
        for name, _ in self._working:
            if name in steps:
                self.on_trial.difference_update(steps[name].model_names)

    def check(self) -> None:
        """Take in the jobs that have finished since the last call."""
        for row in self._results.rows[self._rows :]:
            if job := self._jobs.get(row["id"]):
                self._working.add((job.writer.step.name, job.root["language"]))
                self.on_trial.difference_update(job.writer.step.model_names)
        self._rows = len(self._results.rows)
        rejections = self._results.rejections[self._rejections :]
        self._rejections += len(rejections)
        for rejection in rejections:
            job = self._jobs.get(rejection["id"])
            if job is None or rejection["reason"] == "parent_rejected":
                continue
            place = (job.writer.step.name, job.root["language"])
            if place not in self._working:
                self._losses[place].append(rejection)
                if len(self._losses[place]) >= TRIAL_JOBS:
                    raise _yields_nothing(place, self._losses[place])


def _place(row: Row) -> tuple[str | None, str]:
    return row.get("rewriter") or row.get("generator"), row["language"]


def _yields_nothing(place: tuple[str, str], losses: list[Row]) -> EngineError:
    step, language = place
    reasons = Counter(loss["reason"] for loss in losses).most_common()
    example = next(loss for loss in losses if loss["reason"] == reasons[0][0])
    message = (
        f'"{step}" lost its first {len(losses)} texts in {language} and made none, so the build stopped: '
    )
    message += ", ".join(f"{reason} {count}" for reason, count in reasons)
    if example["detail"]:
        message += f" ({example['detail']})"
    if example["raw_text"]:
        message += f'. One reply began "{" ".join(example["raw_text"][:160].split())}"'
    return EngineError(
        f"{message}. The view `rejections` has them all. Change the step's model, prompts or languages."
    )
