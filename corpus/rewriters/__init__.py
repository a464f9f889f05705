"""Edits, paraphrases, round trips and perturbations, and where each changed its parent."""

from corpus.rewriters.alignment import edit_ratio, spans
from corpus.rewriters.choice import Rewriting, make_rewriter

__all__ = ["Rewriting", "edit_ratio", "make_rewriter", "spans"]
