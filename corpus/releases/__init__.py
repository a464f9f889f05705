"""Frozen releases: writing, proving, loading and comparing them.

Only reading is imported here. `corpus.freeze`, `corpus.verify` and the rest load when first used.
"""

from corpus.releases.folder import Release, open_release

__all__ = ["Release", "open_release"]
