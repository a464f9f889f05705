"""Frozen releases: writing, proving, loading and comparing them."""

from corpus.releases.folder import Release, open_release

__all__ = ["Release", "open_release"]
