"""How a build tells its caller what it is doing."""


class Progress:
    """Silent. Override what you want to show."""

    def note(self, message: str) -> None:
        """Something that the user should read. It may come from another thread."""

    def stage(self, name: str, total: int | None = None) -> None:
        """A stage has begun, and the one before it has ended."""

    def update(self, done: int, tokens: int = 0) -> None:
        """How much of the stage's total is done, and how many more tokens have been written."""
