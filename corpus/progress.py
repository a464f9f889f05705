"""How a long call tells its caller what it is doing."""

from typing import Final


class Progress:
    """Every call that takes long, or has something to say, takes one. Override what you want to show."""

    def note(self, message: str) -> None:
        """Something that the user should read. It may come from another thread."""

    def stage(self, name: str, total: int | None = None) -> None:
        """A stage has begun, and the one before it has ended."""

    def update(self, done: int, tokens: int = 0) -> None:
        """How much of the stage's total is done, and how many more tokens have been written."""


#: The progress of a caller who wants none.
SILENT: Final = Progress()
