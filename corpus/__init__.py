"""Matched, leak-proof data for detecting AI-written text.

Each name loads its module when first used, so that `import corpus` costs nothing.
"""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.catalog.strikes import strike, unstrike
    from corpus.recipe import load_recipe
    from corpus.releases import open_release
    from corpus.releases.access import diff, load
    from corpus.releases.freezing import freeze
    from corpus.releases.queries import sql
    from corpus.releases.verification import verify
    from corpus.releases.withholding import fill

__all__ = [
    "diff",
    "fill",
    "freeze",
    "load",
    "load_recipe",
    "open_release",
    "sql",
    "strike",
    "unstrike",
    "verify",
]
__getattr__, __dir__ = lazy_names(
    __name__,
    {
        "releases.queries": ["sql"],
        "catalog.strikes": ["strike", "unstrike"],
        "recipe": ["load_recipe"],
        "releases": ["open_release"],
        "releases.access": ["diff", "load"],
        "releases.freezing": ["freeze"],
        "releases.verification": ["verify"],
        "releases.withholding": ["fill"],
    },
)
