"""Whether a draft, a brief or an edit is about what it should be about, by the content words that it shares."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from corpus.files import read_toml
from corpus.gates.faults import lower_words, runs
from corpus.generators.writers import RejectionReason

_STEM = 5
#: A draft is off its brief if it has less than this share of the brief's terms,
_BRIEF_SHARE = 0.3
#: and also has less than this in common with the original. A title can be too playful to go by.
_ORIGINAL_SHARE = 0.15
#: A brief is about its text if this share of its terms is in it.
_GROUNDED_SHARE = 0.1
#: A brief with this many words in a row from its text would hand the writer's wording to the drafts.
_QUOTED_WORDS = 8
_QUOTED_THAI_WORDS = 14


@cache
def _common() -> frozenset[str]:
    lists = read_toml(Path(__file__).with_name("common_words.toml"))
    return frozenset(word for words in lists.values() for word in words.split())


def terms(words: Sequence[str]) -> set[str]:
    """The stems of those lower-case words that say what a text is about."""
    found = set()
    for word in set(words) - _common():
        for part in word.removesuffix("'s").split("-"):
            if len(part) > 2 and not part.isdigit() and part not in _common():
                found.add(part.removesuffix("s")[:_STEM] if part.isascii() else part)
    return found


def kept_share(edit: Sequence[str], original: Sequence[str]) -> float:
    """The share of the original's terms that its edit has too."""
    theirs = terms(original)
    return len(theirs & terms(edit)) / len(theirs) if theirs else 1


def off_brief(draft: Sequence[str], brief: str, original: Sequence[str]) -> RejectionReason | None:
    """The fault of a draft that is about neither its brief nor what its original is about."""
    asked = terms(lower_words(brief))
    if not asked:
        return None
    ours = terms(draft)
    covered = len(asked & ours) / len(asked)
    if covered >= _BRIEF_SHARE:
        return None
    theirs = terms(original)
    if len(ours & theirs) >= _ORIGINAL_SHARE * min(len(ours), len(theirs)):
        return None
    return RejectionReason("off_brief", f"it has {covered:.0%} of the brief's content words")


def brief_fault(brief: Sequence[str], original: Sequence[str], examples: str = "") -> RejectionReason | None:
    """The fault of a brief that says nothing of its text, quotes it, or draws on the prompt's `examples`."""
    asked = terms(brief)
    theirs = terms(original)
    if len(borrowed := asked & terms(lower_words(examples)) - theirs) > 1:
        return RejectionReason("prompt_echo", " ".join(sorted(borrowed)))
    grounded = len(asked & theirs)
    if not grounded or grounded < _GROUNDED_SHARE * len(asked):
        return RejectionReason(
            "useless_brief", f"{grounded} of its {len(asked)} content words are in the text"
        )
    size = _QUOTED_WORDS if "".join(brief).isascii() else _QUOTED_THAI_WORDS
    if quoted := runs(brief, size) & runs(original, size):
        return RejectionReason("copies_original", " ".join(min(quoted)))
    return None
