"""Matched, leak-proof data for detecting AI-written text.

Each name loads its module when first used, so that `import corpus` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus.catalog.querying import sql
    from corpus.recipe import load_recipe
    from corpus.releases import open_release
    from corpus.releases.access import diff, load
    from corpus.releases.freezing import freeze
    from corpus.releases.verification import verify
    from corpus.releases.withholding import fill

_HOMES = {
    "diff": "releases.access",
    "fill": "releases.withholding",
    "freeze": "releases.freezing",
    "load": "releases.access",
    "load_recipe": "recipe",
    "open_release": "releases",
    "sql": "catalog.querying",
    "verify": "releases.verification",
}
__all__ = ["diff", "fill", "freeze", "load", "load_recipe", "open_release", "sql", "verify"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'corpus' has no attribute {name!r}")
    return getattr(import_module(f"corpus.{_HOMES[name]}"), name)
