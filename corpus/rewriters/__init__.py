"""Edits, paraphrases, round trips and perturbations, and where each changed its parent."""

from corpus.rewriters.alignment import edit_ratio, spans
from corpus.rewriters.catalogue import make_rewriter

__all__ = ["edit_ratio", "make_rewriter", "spans"]
