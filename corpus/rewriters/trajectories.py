"""Eight cumulative versions of a text, each editing the sentences of the one before and some more."""

from collections.abc import Mapping
from math import ceil

from corpus.generators.tasks import Desk, Task, Written
from corpus.recipe import Rewriter
from corpus.records import Row
from corpus.rewriters.banded import within
from corpus.rewriters.editing import Editor, Hop
from corpus.rewriters.methods import METHODS, TRAJECTORY
from corpus.rewriters.sentences import Manuscript


class TrajectoryRewriter:
    versions = len(TRAJECTORY)
    perturbs = False
    workload = sum(share for _, share in TRAJECTORY)

    def __init__(self, step: Rewriter, hops: Mapping[str, Hop]) -> None:
        self.step, self._hops = step, hops

    def rewrite(self, desk: Desk, parent: Row) -> Task[list[Written]]:
        """The versions in order, up to the first that fails."""
        manuscript = Manuscript(parent["text"], desk.random)
        versions: list[Written] = []
        for number, (method, share) in enumerate(TRAJECTORY, 1):
            editor = Editor(desk, parent, METHODS[method], [self._hops[method]], self.step.sampling)
            waiting = manuscript.order[: ceil(share * len(manuscript.order))]
            replies = []
            for turn in range(self.step.retries + 1):
                edits = yield from editor.edit(
                    {n: manuscript.sentence(n) for n in waiting}, f"v{number}.{turn}"
                )
                manuscript.edits |= edits
                replies += [reply for edit in edits.values() for reply in edit.replies]
                waiting = [index for index in waiting if index not in edits]
            version = manuscript.assemble(replies)._replace(columns={"method": f"trajectory_v{number}"})
            before = versions[-1].text if versions else parent["text"]
            versions += within(self.step.edit_ratio or (0, 1), desk, version, before)
            if len(versions) < number:
                break
        return versions
