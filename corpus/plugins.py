"""Users' own sources, engines and rewriters, named in a recipe as `file.py:name` or `module:name`."""

import pkgutil
import runpy
import sys
from pathlib import Path
from typing import Any

from corpus.errors import InputError


def is_plugin(name: str) -> bool:
    return ":" in name


def load_plugin(reference: str, folder: Path) -> Any:
    """The object that `reference` names. A `.py` file is relative to `folder`, the recipe's."""
    location, _, name = reference.rpartition(":")
    try:
        if location.endswith(".py"):
            return runpy.run_path(str(folder / location))[name]
        return pkgutil.resolve_name(reference)
    except (OSError, ImportError, AttributeError, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f'Cannot load "{reference}" ({type(error).__name__}: {error}). '
            'Write "file.py:name" for a file beside the recipe, or "module:name" for an installed one.'
        ) from error


def plugin_file(reference: str, folder: Path) -> Path:
    """The source file that `reference` names. The path does not exist if there is none."""
    location = reference.rpartition(":")[0]
    if location.endswith(".py"):
        return folder / location
    return Path(getattr(sys.modules.get(location), "__file__", None) or folder / reference)
