"""The failures that users see. Each message names the cause and the mend."""

from importlib.util import find_spec


class CorpusError(Exception):
    """A failure that is not a bug. The command line prints it and exits with `exit_code`."""

    exit_code = 2


class InputError(CorpusError):
    """A recipe, file, argument or setting is wrong."""


class CheckError(CorpusError):
    """The input was understood, and failed a check."""

    exit_code = 1


class StorageError(CorpusError):
    """The disk is full, or another process holds a file. Nothing was damaged."""


class EngineError(CorpusError):
    """A model could not be loaded or reached. Its requests stay pending."""


def require(module: str, extra: str, needed_for: str) -> None:
    """Fail before any work starts if an optional package is missing."""
    if find_spec(module) is None:
        raise InputError(
            f"{needed_for} needs the package {module}. "
            f'In a clone of provenance-corpus, run: pip install ".[{extra}]"'
        )
