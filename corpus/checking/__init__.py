"""Checking real documents with a detector. Each name is imported when it is first used."""

from typing import TYPE_CHECKING

from corpus.lazy import lazy_names

if TYPE_CHECKING:
    from corpus.checking.answers import Answer, check_texts
    from corpus.checking.document_scores import score_texts

__all__ = ["Answer", "check_texts", "score_texts"]
__getattr__, __dir__ = lazy_names(
    __name__, {"answers": ["Answer", "check_texts"], "document_scores": ["score_texts"]}
)
