"""The rules for typography that takes more than one character to recognise. They apply whatever the markup."""

import re
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

from corpus.thai.rules import Rule, replacing

_ADDRESS = re.compile(r"://|www\.|xn--|\w@\w|\w/\w[^/]*+/|[\w-]\.[a-z]{2,}+(?![A-Z])")
_LAST_WORD = re.compile(r"(?:.*[^!-~])?([!-~]*+)", re.S)
_FIRST_WORD = re.compile(r"[!-~]*+")
_LONGEST_ADDRESS = 200


def _is_in_address(match: re.Match[str]) -> bool:
    """Whether the match lies in a link, an e-mail address, a path or a dotted name."""
    start = match.start()
    before = _LAST_WORD.match(match.string, max(0, start - _LONGEST_ADDRESS), start)
    after = _FIRST_WORD.match(match.string, start, start + _LONGEST_ADDRESS)
    return bool(before and after and _ADDRESS.search(before[1] + after[0]))


def _dash(hyphens: re.Match[str]) -> str:
    return hyphens[0] if _is_in_address(hyphens) else " - "


def _spaced_stop(stop: re.Match[str]) -> str:
    return stop[0] if _is_in_address(stop) else stop[0] + " "


#: A capitalised word of prose. `Com`, `TestCase` and `Open(` continue a name.
_OPENING_WORD = (
    r"(?!(?:Com|Net|Org|Edu|Gov|Js|Txt|Pdf|Exe|Sc|Phil)\b)"
    r"(?:[A-Z][a-z]++(?:[\s,'!?;-]|[.:](?![a-z\d(])|\Z)|I[ ']|A [a-z])"
)
#: Beside code, `typing.Optional` is a name, and only a word of grammar shows a new sentence.
_GRAMMAR_WORD = r"(?:Th(?:e|is|at|ere|ese|ey|en)|I[tnf]?|We|You|An?d?|But|So|For|When|However)[ ,']"
_CODE = re.compile(r"\(\)|==|_(?<=[a-z]_)[a-z]{2}|import [a-z]+\.|def [a-z]+\(")
_STOP = r"[.?!](?=\)?[A-Z])(?:(?<=[A-Za-z\d]{2}.)|(?<=\S[\")%\]].)|(?<=[\d?!].)|(?<=['.][A-Za-z].))\)?"
_STOP_BEFORE_QUOTE = re.compile(rf"(?<=[a-z\d][.?!])\"{_OPENING_WORD}")
_STOP_INSIDE_QUOTE = re.compile(rf"(?<=[.?!]\"){_OPENING_WORD}")
_GLUED_QUOTE = re.compile(r"\"(?<=[.?!]\")[A-Z]")


def _spaced_quotation(quotation: re.Match[str]) -> str:
    """In `end."Next`, only the pairing of the quotes tells on which side the space belongs."""
    text = quotation[0]
    if _STOP_BEFORE_QUOTE.match(quotation.string, quotation.start()):
        text = " " + text
    if _STOP_INSIDE_QUOTE.match(quotation.string, quotation.end()):
        text += " "
    return text


_stops_in_prose = replacing((rf"{_STOP}(?={_OPENING_WORD})", _spaced_stop))
_stops_beside_code = replacing((rf"{_STOP}(?={_GRAMMAR_WORD})", _spaced_stop))
_quotations = replacing((r"\"[^\"]*+\"?", _spaced_quotation))


def _glued_sentences(text: str) -> str:
    """A space between sentences whose line break was deleted, as in `end.Next`."""
    if _GLUED_QUOTE.search(text):
        text = _quotations(text)
    return _stops_beside_code(text) if _CODE.search(text) else _stops_in_prose(text)


_dashes = replacing((r"--(?:(?<=[\w,.;!?\"')]..)-?(?=[\w\"'(])|(?<![-<!|+]..)-?(?=\s)(?<![^\s-]--))", _dash))
_ellipses = replacing((r"\.(?:\s\.){2,}(?!\w)", "..."))

_SARA_AA = "\u0e32"
_SARA_AM = "\u0e33"
_UPPER_VOWELS = "\u0e31\u0e34\u0e35\u0e36\u0e37"
_TONES = "\u0e48\u0e49\u0e4a\u0e4b"
_BEFORE_SARA_AM = "กขคงจฉชซดตถทธนบปพยรลสหอ" + _TONES
_THAI_MARKS = _UPPER_VOWELS + _TONES + "\u0e38\u0e39\u0e3a\u0e47\u0e4c\u0e4d"

#: A PDF places each Thai mark by itself, and draws SARA AM as two glyphs. No Thai word is spelled like these.
_thai_glyphs = replacing(
    (rf"\s(?<=[ก-ฮ{_THAI_MARKS}]\s)(?=[{_THAI_MARKS}])", ""),
    (rf"\s(?<=\u0e4d\s)(?={_SARA_AA})|\s(?<=\u0e4d[{_TONES}]\s)(?={_SARA_AA})", ""),
    (rf" {_SARA_AA}(?<=[{_BEFORE_SARA_AM}]..)(?!(?<=\s...)\s)", _SARA_AM),  # but not s p a c e d letters
    (rf"{_SARA_AM}{_SARA_AA}(?!{_SARA_AA})", _SARA_AM),
    (rf"([{_TONES}])(?<=[ก-ฮ].)([{_UPPER_VOWELS}])", r"\2\1"),
)

TYPOGRAPHY = [
    Rule("dashes", [("-", "-")], _dashes),
    Rule("ellipses", [(".", " \n", ".")], _ellipses),
    Rule(
        "glued sentences",
        [(ascii_letters + digits + '.?!")%]', '.?!")', ascii_uppercase, ascii_lowercase + " \n'")],
        _glued_sentences,
    ),
    Rule("Thai glyphs", [(" \n" + _SARA_AM, _SARA_AA + _THAI_MARKS), (_TONES, _UPPER_VOWELS)], _thai_glyphs),
]
