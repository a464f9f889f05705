"""Judging a reply against what was asked for. What came back is measured; the instruction is not trusted."""

import re
from collections.abc import Sequence
from functools import lru_cache

import regex

from corpus.gates.cleaning import clean
from corpus.gates.faults import fault_of, lower_words, runs
from corpus.generators.prompts import Prompt
from corpus.generators.writers import CheckedReply, Fault, ReplyRequirements
from corpus.records import Reply
from corpus.thai import canonical, count_words, language, sentences, word_list, words

_ECHO_RUN = 6
_COPY_RUN = 8
#: The share of a draft's word runs that may also be its original's.
_COPIED = 0.2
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
_BAD_FINISHES = {
    "length": "cut_off",
    "repetition": "looping",
    "content_filter": "refusal",
    "prompt_too_long": "prompt_too_long",
}
_STEM = 5
#: Below this many words, a text's language shows only in its script.
_LANGUAGE_WORDS = 25


def check_reply(
    reply: Reply, expected: ReplyRequirements, strip: Sequence[regex.Pattern[str]] = ()
) -> CheckedReply:
    """`strip` holds the source's boilerplate patterns, which apply to its whole group."""
    capped = reply.finish_reason == "length"
    if reply.finish_reason != "stop" and not (capped and expected.chars):
        reason = _BAD_FINISHES.get(reply.finish_reason, "engine_error")
        return CheckedReply("", Fault(reason, f"finish_reason {reply.finish_reason}"))
    text = clean(reply.text, "" if expected.content is None else expected.original)
    for pattern in strip:
        text = pattern.sub("", text)
    text = canonical(text)
    if expected.chars:
        text = _fitted(without_opening(text, expected.original), expected, capped)
        # A reply in quotation marks loses the closing one when it is cut.
        if text.count('"') % 2:
            text = text.removeprefix('"')
    found = word_list(text)
    return CheckedReply(text, _fault(text, list(map(str.lower, found)), expected, capped), found)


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


def _fitted(text: str, expected: ReplyRequirements, capped: bool) -> str:
    """Cut at the sentence end nearest the original's length in characters, within the band of words."""
    ends = [end for _, end in sentences(text)]
    # A Thai sentence has no mark to show that it was finished.
    if ends and (not _is_finished(text) or (capped and _has_thai(text[-1]))):
        ends = ends[:-1] or ([] if capped else ends)
    ends.sort(key=lambda end: abs(end - (expected.chars or 0)))
    low, high = expected.words
    fitting = (end for end in ends[:6] if low <= count_words(text[:end]) <= high)
    return text[: next(fitting, ends[0] if ends else 0)]


def _fault(text: str, found: list[str], expected: ReplyRequirements, capped: bool) -> Fault | None:
    is_edit = expected.content is not None
    if fault := fault_of(text, found, expected.original if is_edit else ""):
        return fault
    if expected.language and not _is_in(expected.language, text, len(found), expected.original):
        return Fault("wrong_language", f"{language(text)}, not {expected.language}")
    theirs = list(map(str.lower, expected.original_words)) or lower_words(expected.original)
    if echo := _echoes(found, theirs, expected.prompt):
        return Fault("prompt_echo", " ".join(min(echo)))
    if not is_edit and (length := _ASKED_LENGTH.search(text, 0, 400)):
        return Fault("prompt_echo", length[0])
    if fault := _edit_fault(text, found, theirs, expected) if is_edit else _copy_fault(found, theirs):
        return fault
    count = count_words(text, found)
    (low, high) = expected.words
    if not low <= count <= high:
        reason = "too_long" if count > high else "cut_off" if capped else "too_short"
        return Fault(reason, f"{count} words, outside {low:.0f} to {high:.0f}")
    return None


def _is_in(wanted: str, text: str, count: int, original: str) -> bool:
    if count >= _LANGUAGE_WORDS:
        return language(text) in (wanted, language(original))
    if _has_thai(text) != _has_thai(original):
        return False
    return text.isascii() or wanted != "en" or language(text) in (wanted, language(original))


def _copy_fault(found: list[str], theirs: list[str]) -> Fault | None:
    ours = runs(found, _COPY_RUN)
    copied = len(ours & runs(theirs, _COPY_RUN)) / max(len(ours), 1)
    return Fault("copies_original", f"{copied:.0%} of its word runs") if copied > _COPIED else None


def _edit_fault(text: str, found: list[str], theirs: list[str], expected: ReplyRequirements) -> Fault | None:
    if found == theirs:
        return Fault("unchanged")
    if len(theirs) < 80 and (said := _TASK_WORDS.intersection(found)) and _TASK_WORDS.isdisjoint(theirs):
        return Fault("prompt_echo", min(said))
    content = {word[:_STEM] for word in theirs if len(word) > 3 or word.isdigit()}
    kept = len(content.intersection([word[:_STEM] for word in found])) / len(content) if content else 1
    if kept < (expected.content or 0):
        return Fault("content_lost", f"{kept:.0%} of the content words remain")
    if not _is_finished(text) and not _has_thai(text) and _is_finished(expected.original):
        return Fault("cut_off", "it ends in mid-sentence")
    return None


def _has_thai(text: str) -> bool:
    return not text.isascii() and bool(_THAI.search(text))


def _is_finished(text: str) -> bool:
    return text.rstrip("\"')]").endswith((".", "!", "?")) or _has_thai(text[-1:])


def _echoes(found: list[str], theirs: list[str], prompt: Prompt) -> set[tuple[str, ...]]:
    """The prompt's runs of words that the reply has, and its original does not."""
    hints, prompted = _prompt_runs(prompt)
    echo = set() if hints.isdisjoint(found) else runs(found, _ECHO_RUN) & prompted
    return echo and echo - runs(theirs, _ECHO_RUN)


@lru_cache(maxsize=256)
def _prompt_runs(prompt: Prompt) -> tuple[set[str], set[tuple[str, ...]]]:
    """The longest word of each run, which is far quicker to look for, and the runs."""
    pieces = [*re.split(r"\{\w+\}", prompt.template), *(turn for pair in prompt.examples for turn in pair)]
    found = {run for piece in pieces for run in runs(lower_words(piece), _ECHO_RUN)}
    return {max(run, key=len) for run in found}, found
