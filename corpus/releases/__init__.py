"""Frozen releases: writing, proving, loading and comparing them. Each name is imported when it is first used."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.releases.folder import Release, open_release

__all__ = ["Release", "open_release"]
__getattr__, __dir__ = lazy_names(__name__, {"folder": ["Release", "open_release"]})
