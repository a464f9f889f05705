"""The project's money. A request is sent only if the most that it can cost still fits the budget."""

from corpus.catalog.journal import Journal
from corpus.errors import EngineError
from corpus.generators.engines.prices import in_dollars

_NOTE = "budget"
#: The record of what is in flight runs this far ahead, so that it is seldom written.
_HEADROOM = 1.25


class BudgetError(EngineError):
    """The next request could pass the recipe's `budget`. A higher one resumes the build."""


class Budget:
    """Dollars that are spent, and dollars that are held for requests under way.

    A request whose reply never arrives, after a timeout or a kill, may still be billed. It counts in full.
    """

    def __init__(self, limit: float | None, journal: Journal) -> None:
        self.limit = limit
        self._journal = journal
        earlier = journal.notes.get(_NOTE) or {}
        #: Paid, or possibly paid, for no stored reply.
        self._unstored: float = earlier.get("unstored", 0.0) + earlier.get("in_flight", 0.0)
        self._stored = sum(use.dollars for use in journal.use.values())
        #: Held for batches, which outlive a build and have notes of their own.
        self._in_batches: dict[str, float] = dict(earlier.get("batches", {}))
        self._in_flight = 0.0
        self._noted_in_flight = 0.0

    @property
    def spent(self) -> float:
        return self._stored + self._unstored

    @property
    def left(self) -> float:
        if self.limit is None:
            return float("inf")
        return self.limit - self.spent - self._in_flight - sum(self._in_batches.values())

    def fits(self, dollars: float) -> bool:
        return not dollars or dollars <= self.left

    def hold(self, dollars: float) -> None:
        """Set dollars aside for a request, before it is sent."""
        self._in_flight += dollars
        if self._in_flight > self._noted_in_flight:
            self._noted_in_flight = min(self._in_flight * _HEADROOM, self._in_flight + max(self.left, 0))
            self._save()

    def release(self, dollars: float) -> None:
        self._in_flight -= dollars

    def hold_batch(self, name: str, dollars: float) -> None:
        """Set dollars aside for a batch, in this build and later ones. Holding 0 releases them."""
        if dollars == self._in_batches.get(name, 0):
            return
        self._in_batches[name] = dollars
        if not dollars:
            del self._in_batches[name]
        self._save()

    def pay(self, dollars: float) -> None:
        """Count a reply that is about to be stored."""
        self._stored += dollars

    def lose(self, dollars: float) -> None:
        """Count money that no stored reply will show."""
        if dollars:
            self._unstored += dollars
            self._save()

    def close(self) -> None:
        """Record exactly what was still in flight."""
        if self._noted_in_flight:
            self._noted_in_flight = round(self._in_flight, 9)
            self._save()

    def exhausted(self, model: str, needed: float) -> BudgetError:
        message = f"Stopped at the budget of {in_dollars(self.limit or 0)}: {in_dollars(self.spent)} is spent"
        if self._unstored:
            message += f" (up to {in_dollars(self._unstored)} of it on requests that gave no reply)"
        if self._in_batches:
            message += f", {in_dollars(sum(self._in_batches.values()))} is held for batches"
        return BudgetError(
            f'{message}, and the next request to model "{model}" could cost {in_dollars(needed)}. '
            "`corpus build --dry-run` prices the rest. Raise budget in the recipe to go on."
        )

    def _save(self) -> None:
        state = {
            "unstored": self._unstored,
            "in_flight": self._noted_in_flight,
            "batches": self._in_batches,
        }
        self._journal.note(_NOTE, state)
