"""The rules that take markup out of tidy text, and the signs that call for each.

A Markdown or reST renderer cannot be let loose on text of unknown kind: it reads `2*3*4` as emphasis and
"2019. It was" as a list. These rules remove only marks that prose has no use for. They see the text with a
line break in front. Each pattern starts with a literal, for speed, and none can backtrack far.
"""

import re
from collections.abc import Callable
from string import ascii_letters, digits
from typing import NamedTuple

from corpus.thai.numbering import strip_numbering
from corpus.thai.tags import decode_entities, strip_evident_tags
from corpus.thai.tidying import Sign


class Rule(NamedTuple):
    """`apply` can change a text, on several lines or joined into one, only if it holds one of `signs`."""

    signs: list[Sign]
    apply: Callable[[str], str]
    uncovers: bool = False  # its result is new text, to be tidied before the next rule


def _replacing(*steps: tuple[str, str | Callable[[re.Match[str]], str]]) -> Callable[[str], str]:
    compiled = [(re.compile(pattern), replacement) for pattern, replacement in steps]

    def apply(text: str) -> str:
        for pattern, replacement in compiled:
            text = pattern.sub(replacement, text)
        return text

    return apply


def _content(match: re.Match[str]) -> str:
    return match["content"]


def _heading_or_row(line: re.Match[str]) -> str:
    return "\n" + (line["heading"].rstrip("#") if line["heading"] else line["row"].replace("|", " "))


_END = r"(?![^\n])"
_WHOLE_LINES = "|".join(
    [
        r"[-=~*_#^+|:.`>• ]++",  # rules, underlines, table borders, page markers, empty items
        r"(?:```|~~~)[`~]*+ ?[\w+#,.{}=-]*+",  # code fences
        r"\[[^\]\n]++\]: ?[^\s/#.:]*+[/#.:]\S*+(?: \"[^\n\"]*+\")?",  # link targets
        r"\.\. (?:_[^\n:]++:|(?:code|code-block|sourcecode|highlight|image|figure|contents)::)[^\n]*+",
        r"\[(?i:page|pg\.?) ?\d{1,4}\]",
    ]
)
_LINE_PREFIXES = "|".join(
    [
        rf"- ?\d{{1,4}} ?-{_END}",  # a page number, which would pass for a bullet
        r"[-*+] (?:\[[ xX]\] )?",
        r"• ?",
        r">++(?![\d=]) ?",
        r"\.\. (?:[\w-]++:: ?|\[[^\]\s]++\] )?",  # reST directives, footnotes and comments
        r"\[\^[^\]\s]++\]: ",
    ]
)

_lines = _replacing(
    (r"\A\n---\n(?:[\w-]++:[^\n]*+\n)(?:[\w-]++:[^\n]*+\n|- [^\n]*+\n)*+---(?=\n)", ""),  # front matter
    (
        rf"\n(?=[-=~*_#^+|:.`>•\[])(?:(?:{_LINE_PREFIXES})*+(?:{_WHOLE_LINES}){_END}|(?:{_LINE_PREFIXES})++)",
        "\n",
    ),
    (r"\n(?:(?:#{1,6} |#{2,6}(?=[\w\[*]))++(?P<heading>[^\n]++)|\|(?P<row>[^\n]++)(?<=\|))", _heading_or_row),
)
_page_numbers = _replacing((rf"\nPage \d{{1,4}}(?: of \d{{1,4}})?{_END}", ""))
_code = _replacing(
    (r"``(?<!`..)(?P<content>[^`\"]{1,300}?)''(?![^`\s]{0,40}`)", r'"\g<content>"'),  # TeX quotes
    (r":(?<![\w:].)(?:[a-z]{1,12}:){1,2}`[~!]?(?P<content>[^`<]++)(?:<[^`<>]*+>)?`", _content),
    (r"`(?<![`\w].)(?P<content>[^`<]++)(?:<[^`<>]*+>)?`__?(?!\w)", _content),
    (r"`(?<![`A-Za-z\d].)(`{0,2}+)(?P<content>[^`]++)`\1(?!`)", _content),
)
_TARGET = r"\((?=[^()\s]*[/.#:])(?:[^()\s]|\([^()\s]*+\))*+(?:\s\"[^\"()]*+\")?\)"
_links = _replacing(
    (rf"!\[[^\[\]]*+\](?:{_TARGET}|\[[^\[\]]*+\])", ""),
    (rf"\[(?<![A-Za-z\d_\]].)(?P<content>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]{_TARGET}", _content),
    (r"\[(?<![A-Za-z\d_\])].)(?![\d,\s-]++\])(?P<content>[^\[\]]{3,}+)\]\[[^\[\]]*+\]", _content),
)
_footnotes = _replacing(
    (r"\[(?:\^\w{1,20}\](?![*+])|[#\w-]{1,40}\]_(?![\w{]))", ""),
    (r"\[(?:citation needed|ต้องการ(?:การ|ข้อมูล)?อ้างอิง)\]", ""),
    (r"\[(?:(?<=[ก-๎.,\"].)|(?<=\s\d{4}.))\d{1,3}\](?:\[\d{1,3}\])*+", ""),
)
#: A mark that stands alone in quotes is being talked about, and opens nothing.
_UNQUOTED = r"""(?!(?:(?<=["'][*_])|(?<=["'][*_]{2}))[*_]?["'])"""
_stars = _replacing(
    (
        rf"\*\*(?<![A-Za-z\d)*]..){_UNQUOTED}(?![\s,)/])(?P<content>(?:[^*]|\*(?!\*))++)(?<![\s(])\*\*",
        _content,
    ),
    (
        rf"\*(?<![A-Za-z\d)\]*\\/].){_UNQUOTED}(?![\s,.;)/])"
        r"(?P<content>[^*]{1,500}+)(?<![\s(\\])\*(?![A-Za-z\d*])",
        _content,
    ),
    (r"\*(?<=[.!?\"]\s.)\*{0,2}+(?=\s)", ""),  # a scene break or bullet whose line break was lost
)
_underscores = _replacing(
    (
        rf"_(?<=[\s(\"].){_UNQUOTED}"
        r"(?!_[a-z\d]++__)(_{0,2}+)(?![\s{])(?P<content>[^_]{1,500}+)(?<!\s)_\1(?!\w)",
        _content,
    ),
    (r'_(?:(?<=\s.)(?="[\w\[])|(?<=[\w.,!?]".)(?=\s|\Z))', ""),  # around a quotation, of any length
)
_strikes = _replacing((r"~~(?<!~..)(?!\s)(?P<content>[^~]{1,500}+)(?<!\s)~~(?!~)", _content))
_escapes = _replacing((r"\\(?<!\\.)(?=_|\*(?!\.\w))", ""))
_templates = _replacing(
    (
        r"\{(?:%\s[^{}%]*+%|:\s?[.#][a-z]{2}[^{}]*+|#[A-Za-z][\w-]*+|/\*[\w-]++\*/|#if\s[^{}]*+|:else|/if)\}",
        "",
    )
)
_separators = _replacing(
    *((rf"{mark * 4}(?<![A-Za-z\d{mark}]....){mark}*+(?![A-Za-z\d])", " ") for mark in (r"\*", r"\-", "="))
)
_bullets = _replacing((r"•(?<=\s.)•*+", ""))
_literal_blocks = _replacing((r"::\n", ":\n"))

#: Typography that takes more than one character to recognise. It applies whatever the markup.
TYPOGRAPHY = [
    Rule(
        [("-", "-")],
        _replacing((r"--(?:(?<=[\w,.;!?\"')]..)-?(?=[\w\"'(])|(?<![-<!|+]..)-?(?=\s)(?<![^\s-]--))", " - ")),
    ),
    Rule([(".", " \n", ".")], _replacing((r"\.(?:\s\.){2,}(?!\w)", "..."))),
]

MARKUP = [
    Rule([("<", ascii_letters + "/!")], strip_evident_tags, uncovers=True),
    Rule([("&", ascii_letters + "#")], decode_entities, uncovers=True),
    Rule([("{", "%:#/")], _templates, uncovers=True),
    Rule([("\n", "-=~*_#^+|:.`>•[")], _lines),
    Rule([("\n", "P", "a", "g")], _page_numbers),
    Rule([("`",)], _code),
    Rule([("]", "([")], _links),
    Rule([("[", "^#cต" + digits), ("]", "_")], _footnotes),
    Rule([("\\", "*_")], _escapes),
    Rule([("*",)], _stars),
    Rule([("*-=", "*-=", "*-=")], _separators),
    Rule([(' \n("', "_")], _underscores),
    Rule([("~", "~")], _strikes),
    Rule([("•",)], _bullets),
    Rule([(":", ":", "\n")], _literal_blocks),
]

#: Last, and whenever another rule has run: a number may stand behind any other mark.
NUMBERING = Rule(
    [
        ("\n", digits + "๐๑๒๓๔๕๖๗๘๙("),
        ("\n", ascii_letters + "".join(map(chr, range(ord("ก"), ord("น") + 1))), ".)"),
        ("\n", "ivxIVX", "ivxIVX"),
    ],
    strip_numbering,
)
