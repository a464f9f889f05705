"""Judging a reply against what was asked for. What came back is measured; the instruction is not trusted."""

import re
from collections.abc import Callable
from functools import lru_cache

from corpus.gates.cleaning import clean
from corpus.gates.faults import fault_of, lower_words, runs
from corpus.gates.relevance import brief_fault, kept_share, off_brief
from corpus.generators.cuts import excerpt_of, is_finished, lacks_end
from corpus.generators.prompts import FIELD, Prompt
from corpus.generators.writers import CheckedReply, RejectionReason, ReplyRequirements
from corpus.records import Reply
from corpus.schema import THAI_LANGUAGES
from corpus.sources.openings import without_repeats_of
from corpus.thai import canonical, count_words, language, script_shares, word_list

_ECHO_RUN = 6
#: An instruction's sentence that is shorter than a run counts by itself, from this many words.
_ECHO_SENTENCE = 4
_COPY_RUN = 8
#: The share of a draft's word runs that may also be its original's.
_COPIED = 0.2
_ASKED_LENGTH = re.compile(
    r"\b\d+[05][- ]words?(?: long| essay| article)|(?:about|approximately) \d+[05] words"
)
_WHOLE_SENTENCE = re.compile(r"[A-Z][^.!?]*[.!?]")
_THAI = re.compile("[\u0e00-\u0e7f]")
# A model that talks about a sentence, where it should have edited it.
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
    "refused": "refusal",
    "prompt_too_long": "prompt_too_long",
}
#: A Thai text's share of Latin letters may differ by this much from its original's, whatever their tags.
_LATIN_LEEWAY = 0.3
#: Below this many words, a text's language shows only in its script.
_LANGUAGE_WORDS = 25


def check_reply(reply: Reply, required: ReplyRequirements, trim: Callable[[str], str] = str) -> CheckedReply:
    """The reply's text and its fault. `trim` is its source's trimmer, which applies to the whole group."""
    capped = reply.finish_reason == "length"
    needs_no_ending = required.excerpt is not None and lacks_end(required.excerpt.cut)
    if reply.finish_reason != "stop" and not (capped and needs_no_ending):
        reason = _BAD_FINISHES.get(reply.finish_reason, "engine_error")
        return CheckedReply("", RejectionReason(reason, f"finish_reason {reply.finish_reason}"))
    text = clean(reply.text, required.original if required.kind == "edit" else "")
    text = canonical(trim(text))
    if required.opening:
        text = without_repeats_of(required.opening, text)
    if required.excerpt and text:
        # A refusal or an error shows at the start, which an excerpt may lose.
        fault = fault_of(text, lower_words(text))
        if fault and fault.reason in ("refusal", "error_message"):
            return CheckedReply(text, fault)
        text = excerpt_of(text, required.excerpt, broken_off=capped)
        if not text:
            return CheckedReply(
                "", RejectionReason("cut_off" if capped else "too_short", "no sentence is left to keep")
            )
        # A reply in quotation marks loses the closing one when it is cut.
        if text.count('"') % 2:
            text = text.removeprefix('"')
    found = word_list(text)
    words = list(map(str.lower, found))
    fault = _content_fault(text, words, required) or _length_fault(text, words, required, capped)
    return CheckedReply(text, fault, found)


def _content_fault(text: str, words: list[str], required: ReplyRequirements) -> RejectionReason | None:
    if fault := fault_of(text, words, required.original if required.kind == "edit" else ""):
        return fault
    if required.language and not _is_in(required.language, text, len(words), required.original):
        return RejectionReason("wrong_language", f"{language(text)}, not {required.language}")
    theirs = list(map(str.lower, required.original_words)) or lower_words(required.original)
    if echo := _echoes(words, theirs, required.prompt):
        return RejectionReason("prompt_echo", " ".join(min(echo)))
    if required.kind == "edit":
        return _edit_fault(text, words, theirs, required)
    if required.kind == "brief":
        return brief_fault(words, theirs, " ".join(brief for _, brief in required.prompt.examples))
    if required.kind == "draft":
        return _draft_fault(text, words, theirs, required)
    return None


def _length_fault(
    text: str, words: list[str], required: ReplyRequirements, capped: bool
) -> RejectionReason | None:
    lengths = (
        (count_words(text, words), required.words, "words"),
        (len(text), required.chars, "characters"),
    )
    for length, (low, high), unit in lengths:
        detail = f"{length} {unit}, outside {low:.0f} to {high:.0f}"
        if length > high:
            return RejectionReason("too_long", detail)
        if length < low:
            return RejectionReason("cut_off" if capped else "too_short", detail)
    return None


def _is_in(wanted: str, text: str, count: int, original: str) -> bool:
    if count >= _LANGUAGE_WORDS:
        found = language(text)
        if found in (wanted, language(original)):
            return True
        if found not in THAI_LANGUAGES or wanted not in THAI_LANGUAGES:
            return False
        return abs(script_shares(text)["latin"] - script_shares(original)["latin"]) <= _LATIN_LEEWAY
    if _has_thai(text) != _has_thai(original):
        return False
    return text.isascii() or wanted != "en" or language(text) in (wanted, language(original))


def _draft_fault(
    text: str, words: list[str], theirs: list[str], required: ReplyRequirements
) -> RejectionReason | None:
    if length := _ASKED_LENGTH.search(text, 0, 400):
        return RejectionReason("prompt_echo", length[0])
    ours = runs(words, _COPY_RUN)
    copied = len(ours & runs(theirs, _COPY_RUN)) / max(len(ours), 1)
    if copied > _COPIED:
        return RejectionReason("copies_original", f"{copied:.0%} of its word runs")
    return off_brief(words, required.brief, theirs)


def _edit_fault(
    text: str, words: list[str], theirs: list[str], required: ReplyRequirements
) -> RejectionReason | None:
    if words == theirs:
        return RejectionReason("unchanged")
    if len(theirs) < 80 and (said := _TASK_WORDS.intersection(words)) and _TASK_WORDS.isdisjoint(theirs):
        return RejectionReason("prompt_echo", min(said))
    kept = kept_share(words, theirs)
    if kept < required.content:
        return RejectionReason("content_lost", f"{kept:.0%} of the content words remain")
    if not is_finished(text) and not _has_thai(text) and is_finished(required.original):
        return RejectionReason("cut_off", "it ends in mid-sentence")
    return None


def _has_thai(text: str) -> bool:
    return not text.isascii() and bool(_THAI.search(text))


def _echoes(words: list[str], theirs: list[str], prompt: Prompt) -> set[tuple[str, ...]]:
    """The prompt's runs of words that the reply has, and its original does not."""
    hints, prompted = _prompt_runs(prompt)
    if hints.isdisjoint(words):
        return set()
    echo = set()
    for size in set(map(len, prompted)):
        if repeated := runs(words, size) & prompted:
            echo |= repeated - runs(theirs, size)
    return echo


@lru_cache(maxsize=256)
def _prompt_runs(prompt: Prompt) -> tuple[set[str], set[tuple[str, ...]]]:
    """The longest word of each run, which is far quicker to look for, and the runs."""
    instructions = [*FIELD.split(prompt.template)[::2], prompt.system or ""]
    pieces = instructions + [turn for pair in prompt.examples for turn in pair]
    found = {run for piece in pieces for run in runs(lower_words(piece), _ECHO_RUN)}
    for instruction in instructions:
        sentences = map(lower_words, _WHOLE_SENTENCE.findall(instruction))
        found |= {tuple(words) for words in sentences if _ECHO_SENTENCE <= len(words) < _ECHO_RUN}
    return {max(run, key=len) for run in found}, found
