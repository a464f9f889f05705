"""What all rewriters share, and the rewriter that is a plain function."""

from collections.abc import Callable

from corpus.errors import InputError
from corpus.generators.writers import (
    AcceptedText,
    ExpectedUsage,
    JobContext,
    RejectedText,
    RejectionReason,
    Task,
    Writer,
)
from corpus.recipe import Recipe, Rewriter
from corpus.records import Row
from corpus.rewriters.alignment import edit_ratio
from corpus.schema import AI_EDITED_HUMAN, AI_ORIGIN, REWRITTEN_AI
from corpus.sources import model_family
from corpus.thai import canonical

#: The band of a rewriter whose recipe sets none. An unchanged text is outside every band.
ANY_CHANGE = (0.0, 1.0)


class BaseRewriter(Writer):
    """A writer whose rows are edits of their parent. Subclasses add `expected_usage` and `rewrite`."""

    versions = 1
    #: Whether its rows are stored as they are, and leave a human text human.
    perturbs = False
    step: Rewriter

    def __init__(self, step: Rewriter, recipe: Recipe) -> None:
        self.step = step
        families = {model_family(name, recipe) for name in step.model_names}
        if len(families) > 1:
            raise InputError(f'translators in rewriter "{step.name}": give them all one family.')
        self._model_family = min(families, default=None)

    def lineage(self, parent: Row) -> Row:
        if parent["provenance"] in AI_ORIGIN:
            provenance = REWRITTEN_AI
        else:
            provenance = parent["provenance"] if self.perturbs else AI_EDITED_HUMAN
        return {
            "provenance": provenance,
            "rewriter": self.step.name,
            "rewriter_family": self.step.family_name,
            "rewriter_model_family": self._model_family,
            "method": self.step.method.rpartition(":")[2],
            "perturbed": self.perturbs,
        }

    def write(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        if parent["perturbed"] and not self.perturbs:
            parent = parent | {"text": canonical(parent["text"])}
        return self.rewrite(context, parent)

    def rewrite(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        """As `write`, on a parent whose text is fit to be read."""
        raise NotImplementedError


class RuleRewriter(BaseRewriter):
    """A function of the text and a seeded `random.Random`: a built-in perturbation, or a user's own."""

    def __init__(self, step: Rewriter, recipe: Recipe, rule: Callable[..., str], perturbs: bool) -> None:
        super().__init__(step, recipe)
        self._rule = rule
        self.perturbs = perturbs

    def expected_usage(self, parent: Row) -> list[ExpectedUsage]:
        return []

    def rewrite(self, context: JobContext, parent: Row) -> Task[list[AcceptedText]]:
        yield from ()
        raw = self._rule(parent["text"], context.random, **self.step.options)
        if not isinstance(raw, str):
            raise InputError(
                f'Rewriter "{self.step.name}" returned {type(raw).__name__}. Return the new text.'
            )
        text = raw if self.perturbs else canonical(raw)
        return in_band(
            self.step.edit_ratio or ANY_CHANGE, context, AcceptedText(text, raw, []), parent["text"]
        )


def in_band(
    band: tuple[float, float],
    context: JobContext,
    written: AcceptedText,
    parent: str,
    ratio: float | None = None,
) -> list[AcceptedText]:
    """`written` with its edit ratio, which is measured unless given; or nothing if that is outside `band`."""
    ratio = edit_ratio(written.text, parent) if ratio is None else ratio
    if written.text != parent and band[0] <= ratio <= band[1] and (ratio or not written.replies):
        return [written._replace(columns={**written.columns, "edit_ratio": ratio})]
    if ratio:
        fault = RejectionReason("edit_ratio", f"{ratio:.3f}, outside {band[0]:g} to {band[1]:g}")
    else:
        fault = RejectionReason("unchanged")
    context.rejected.append(RejectedText(fault, written.raw_text, written.replies))
    return []
