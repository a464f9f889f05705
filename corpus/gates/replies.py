"""Judging a reply against what was asked for. What came back is measured; the instruction is not trusted."""

import re
from collections.abc import Sequence
from functools import lru_cache

import regex

from corpus.gates.cleaning import clean
from corpus.gates.faults import fault_of, lower_words, runs
from corpus.generators.prompts import Prompt
from corpus.generators.tasks import Expectation, Fault, Verdict
from corpus.records import Reply
from corpus.thai import canonical, count_words, language, sentences, words

_ECHO_RUN = 6
_COPY_RUN = 8
#: The share of a draft's word runs that may also be its original's.
_COPIED = 0.2
_FINISHED = re.compile(r"""(?:[.!?]["')\]]*|[\u0e00-\u0e7f])$""")
_ASKED_LENGTH = re.compile(r"\b\d+0[- ]words?(?: long| essay| article)|(?:about|approximately) \d+0 words")
_THAI = re.compile("[\u0e00-\u0e7f]")
# A model that talks about the task, where it should have done it.
_TASK_WORDS = frozenset(
    [
        "sentence",
        "sentences",
        "paraphrase",
        "paraphrased",
        "rephrase",
        "rephrased",
        "rewritten",
        "rewrite",
        "wording",
        "polished",
    ]
)
_STEM = 5
#: Below this many words, a text's language shows only in its script.
_LANGUAGE_WORDS = 25


def screen(reply: Reply, expected: Expectation, strip: Sequence[regex.Pattern[str]] = ()) -> Verdict:
    """`strip` holds the source's boilerplate patterns, which apply to its whole group."""
    capped = reply.finish_reason == "length"
    if reply.finish_reason != "stop" and not (capped and expected.chars):
        reasons = {"length": "cut_off", "repetition": "looping", "content_filter": "refusal"}
        reason = reasons.get(reply.finish_reason, "engine_error")
        too_long = reply.finish_reason == "prompt_too_long"
        return Verdict(
            "", Fault("prompt_too_long" if too_long else reason, f"finish_reason {reply.finish_reason}")
        )
    text = clean(reply.text, "" if expected.content is None else expected.original)
    for pattern in strip:
        text = pattern.sub("", text)
    text = canonical(text)
    if expected.chars:
        text = _fitted(without_opening(text, expected.original), expected, capped)
        # A reply in quotation marks loses the closing one when it is cut.
        text = text.removeprefix('"') if text.count('"') % 2 else text
    return Verdict(text, _fault(text, expected, capped))


def without_opening(draft: str, original: str) -> str:
    """`draft` from its first sentence that does not begin inside an opening it shares with `original`."""
    if draft[:24].lower() != original[:24].lower():
        return draft
    shared = 0
    for (start, end), (first, last) in zip(words(draft), words(original), strict=False):
        if draft[start:end].lower() != original[first:last].lower():
            break
        shared = end
    if count_words(draft[:shared]) < _COPY_RUN:
        return draft
    return next((draft[start:] for start, _ in sentences(draft) if start >= shared), "")


def _fitted(text: str, expected: Expectation, capped: bool) -> str:
    """Cut at the sentence end nearest the original's length in characters, within the band of words."""
    ends = [end for _, end in sentences(text)]
    # A Thai sentence has no mark to show that it was finished.
    if ends and (not _FINISHED.search(text) or (capped and _THAI.match(text[-1]))):
        ends = ends[:-1] or ([] if capped else ends)
    ends.sort(key=lambda end: abs(end - (expected.chars or 0)))
    low, high = expected.words
    fitting = (end for end in ends[:6] if low <= count_words(text[:end]) <= high)
    return text[: next(fitting, ends[0] if ends else 0)]


def _fault(text: str, expected: Expectation, capped: bool) -> Fault | None:
    found, is_edit = lower_words(text), expected.content is not None
    if fault := fault_of(text, found, expected.original if is_edit else ""):
        return fault
    if expected.language and not _is_in(expected.language, text, len(found), expected.original):
        return Fault("wrong_language", f"{language(text)}, not {expected.language}")
    theirs = lower_words(expected.original)
    echo = runs(found, _ECHO_RUN) & _prompt_runs(expected.prompt)
    if echo and (echo := echo - runs(theirs, _ECHO_RUN)):
        return Fault("prompt_echo", " ".join(min(echo)))
    if not is_edit and (length := _ASKED_LENGTH.search(text, 0, 400)):
        return Fault("prompt_echo", length[0])
    if fault := _edit_fault(text, found, theirs, expected) if is_edit else _copy_fault(found, theirs):
        return fault
    # Thai is counted without its spaces, and so not quite by its words.
    count, (low, high) = len(found) if text.isascii() else count_words(text), expected.words
    if not low <= count <= high:
        reason = "too_long" if count > high else "cut_off" if capped else "too_short"
        return Fault(reason, f"{count} words, outside {low:.0f} to {high:.0f}")
    return None


def _is_in(wanted: str, text: str, count: int, original: str) -> bool:
    if count >= _LANGUAGE_WORDS:
        return language(text) in (wanted, language(original))
    if bool(_THAI.search(text)) != bool(_THAI.search(original)):
        return False
    return text.isascii() or wanted != "en" or language(text) in (wanted, language(original))


def _copy_fault(found: list[str], theirs: list[str]) -> Fault | None:
    ours = runs(found, _COPY_RUN)
    copied = len(ours & runs(theirs, _COPY_RUN)) / max(len(ours), 1)
    return Fault("copies_original", f"{copied:.0%} of its word runs") if copied > _COPIED else None


def _edit_fault(text: str, found: list[str], theirs: list[str], expected: Expectation) -> Fault | None:
    if found == theirs:
        return Fault("unchanged")
    if len(theirs) < 80 and (said := _TASK_WORDS.intersection(found)) and _TASK_WORDS.isdisjoint(theirs):
        return Fault("prompt_echo", min(said))
    content = _content(theirs)
    kept = len(content & _content(found)) / len(content) if content else 1
    if kept < (expected.content or 0):
        return Fault("content_lost", f"{kept:.0%} of the content words remain")
    if _FINISHED.search(expected.original) and not _THAI.search(text) and not _FINISHED.search(text):
        return Fault("cut_off", "it ends in mid-sentence")
    return None


def _content(found: list[str]) -> set[str]:
    return {word[:_STEM] for word in found if len(word) > 3 or word.isdigit()}


@lru_cache(maxsize=256)
def _prompt_runs(prompt: Prompt) -> set[tuple[str, ...]]:
    pieces = [*re.split(r"\{\w+\}", prompt.template), *(turn for pair in prompt.examples for turn in pair)]
    return set().union(*(runs(lower_words(piece), _ECHO_RUN) for piece in pieces))
