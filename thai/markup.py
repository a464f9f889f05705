"""The rules that take markup out of tidy text, and the signs that call for each.

A Markdown or reST renderer cannot be let loose on text of unknown kind: it reads `2*3*4` as emphasis and
"2019. It was" as a list. These rules remove only marks that prose has no use for.
"""

import re
from string import ascii_letters, digits

from corpus.thai.escapes import decode_escapes
from corpus.thai.numbering import strip_numbering
from corpus.thai.rules import Rule, replacing
from corpus.thai.tags import decode_entities, strip_evident_tags


def _content(match: re.Match[str]) -> str:
    """What the marks enclose, with a space where they alone parted two numbers."""
    content = match["content"]
    if content[:1].isdigit() and match.string[match.start() - 1].isdigit():
        content = " " + content
    if content[-1:].isdigit() and match.string[match.end() : match.end() + 1].isdigit():
        content += " "
    return content


def _heading_or_row(line: re.Match[str]) -> str:
    return "\n" + (line["heading"].rstrip("#") if line["heading"] else line["row"].replace("|", " "))


_DEFINITION = re.compile(r"\n\[([^\[\]\n]++)\]:")
_REFERENCE = re.compile(r"(?P<image>!?)\[(?<![A-Za-z\d_\]].)(?P<content>[^\[\]]*+)\]\[(?P<label>[^\[\]]*+)\]")


def _references(text: str) -> str:
    """`[words][label]` is a link only if the text defines the label. `[words][]` has no label to lose."""
    defined = {label.lower() for label in _DEFINITION.findall(text)}

    def words(link: re.Match[str]) -> str:
        content = link["content"]
        label = link["label"].lower().replace("\n", " ")
        is_link = label in defined if label else len(content) > 2 or content.lower() in defined
        if not is_link or (content.isdigit() and label.isdigit()):
            return link[0]
        return " " if link["image"] else _content(link)

    return _REFERENCE.sub(words, text)


#: How a link's target starts. "3.5", "km/h" and "Yes." are none.
_ADDRESS = (
    r"(?=<?(?:[a-z]++:[^\d\s]|[/#]|\.\.?/|[^()\s]{0,200}?\w\.[a-z]{2}|(?=[^()\s]{8})[A-Za-z][\w.-]*+[/#]))"
)
_END = r"(?![^\n])"
_WHOLE_LINES = "|".join(
    [
        r"[-=~*_#^+|:.`>• ]++",  # rules, underlines, table borders, page markers, empty items
        r"(?:```|~~~)[`~]*+(?: ?[A-Za-z{.][A-Za-z\d_+#,.{}=-]*+)?",  # code fences
        rf"\[[^\]\n]++\]: ?{_ADDRESS}\S++(?: \"[^\n\"]*+\")?",  # link targets
        r"\.\. (?:_[^\n:]++:|(?:code|code-block|sourcecode|highlight|image|figure|contents)::)[^\n]*+",
        r"\[(?i:page|pg\.?) ?\d{1,4}\]",
    ]
)
_LINE_PREFIXES = "|".join(
    [
        rf"- ?\d{{1,3}} ?-{_END}",  # a page number, which would pass for a bullet
        r"[-*+] (?:\[[ xX]\] )?",
        r"• ?",
        r">++(?![\d=]| \d++(?![.)] )) ?",  # a quotation, unless it reads as "more than"
        r"\.\. (?:[\w-]++:: ?|\[[^\]\s]++\] )?",  # reST directives, footnotes and comments
        r"\[\^[^\]\s]++\]: ",
    ]
)

_lines = replacing(
    (r"\A\n---\n(?:[\w-]++:[^\n]*+\n)(?:[\w-]++:[^\n]*+\n|- [^\n]*+\n)*+---(?=\n)", ""),  # front matter
    (
        rf"\n(?=[-=~*_#^+|:.`>•\[])(?:(?:{_LINE_PREFIXES})*+(?:{_WHOLE_LINES}){_END}|(?:{_LINE_PREFIXES})++)",
        "\n",
    ),
    (r"\n(?:(?:#{1,6} |#{2,6}(?=[\w\[*]))++(?P<heading>[^\n]++)|\|(?P<row>[^\n]++)(?<=\|))", _heading_or_row),
)
_page_numbers = replacing((rf"\nPage \d{{1,4}}(?: of \d{{1,4}})?{_END}", ""))
_RST_LINK = r"(?P<content>(?:[^`<]|(?<!\s)<)++)(?:<[^`<>]*+>)?"
_code = replacing(
    (r"``(?<!`..)(?P<content>[^`\"]{1,300}?)''(?![^`\s]{0,40}`)", r'"\g<content>"'),  # TeX quotes
    (rf":(?<![\w:].)(?:[a-z]{{1,12}}:){{1,2}}`[~!]?{_RST_LINK}`", _content),
    (rf"`(?<![`\w\\].){_RST_LINK}`__?(?!\w)", _content),
    # After a backslash it is a TeX accent, and between a space and a letter it opens a quotation.
    (r"`(?<![`A-Za-z\d\\].)(`{0,2}+)(?P<content>[^`]++)(?!(?<=[\\ ])`[A-Za-z{])`\1(?!`)", _content),
)
_TARGET = rf"\({_ADDRESS}(?:[^()\s]|\([^()\s]*+\))*+(?:\s\"[^\"()]*+\")?\)"
_links = replacing(
    (rf"!(?<![A-Za-z].)\[[^\[\]]*+\]{_TARGET}", " "),
    (rf"\[(?<![A-Za-z\d_\]].)(?P<content>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]{_TARGET}", _content),
)
_footnotes = replacing(
    (
        r"\[(?:\^(?:\d{1,3}|(?<![\s(\"'/]..)\w{1,20})\](?![*+])|(?:\d{1,3}|#[\w.-]{0,40}|\*)\]_(?![\w{]))(?!\d)",
        "",
    ),
    (r"\[(?:citation needed|ต้องการ(?:การ|ข้อมูล)?อ้างอิง)\]", ""),
    (r"\[(?:(?<=[ก-๎].)|(?<=[^\s\](][.,\"].)|(?<=\s\d{4}.))\d{1,3}\](?:\[\d{1,3}\])*+(?!\d)", ""),
)
#: A mark that stands alone in quotes is being talked about, and opens nothing.
_UNQUOTED = r"""(?!(?:(?<=["'][*_])|(?<=["'][*_]{2}))[*_]?["'])"""
#: Latin, Greek and Cyrillic letters. Thai has no spaces, so there emphasis may start right after a letter.
_SPACED = "A-Za-zÀ-ɏͰ-ӿ"
_stars = replacing(
    (
        rf"\*\*(?<![{_SPACED}\d)*]..){_UNQUOTED}(?![\s,)/])(?P<content>(?:[^*]|\*(?!\*))++)(?<![\s(])\*\*",
        _content,
    ),
    (
        rf"\*(?<![{_SPACED}\d)\]*\\/^{{].){_UNQUOTED}(?![\s,.;)/]|-[a-z])"
        rf"(?P<content>[^*]{{1,500}}+)(?<![\s(\\^{{])\*(?![{_SPACED}\d*])",
        _content,
    ),
    (r"\*(?<=[.!?\"]\s.)\*{0,2}+(?=\s)", ""),  # a scene break or bullet whose line break was lost
)
_underscores = replacing(
    (
        rf"_(?<=[\s(\"].){_UNQUOTED}"
        r"(?!_[a-z\d]++__)(_{0,2}+)(?![\s{])(?P<content>[^_]{1,500}+)(?<!\s)_\1(?!\w)",
        _content,
    ),
    (r'_(?:(?<=\s.)(?="[\w\[])|(?<=[\w.,!?]".)(?=\s|\Z))', ""),  # around a quotation, of any length
    (r"\]_(?![\w{])", "]"),  # a reST citation
)
_strikes = replacing((r"~~(?<!~..)(?!\s)(?P<content>[^~]{1,500}+)(?<!\s)~~(?!~)", _content))
_escaped_marks = replacing((r"\\(?<!\\.)(?=_|\*(?!\.\w))", ""))
_templates = replacing(
    (
        r"\{(?:%\s[^{}%]*+%|:\s?[.#][a-z]{2}[^{}]*+|#[A-Za-z][\w-]*+|/\*[\w-]++\*/|#if\s[^{}]*+|:else|/if)\}",
        " ",
    )
)
_separators = replacing(
    *((rf"{mark * 4}(?<![A-Za-z\d{mark}]....){mark}*+(?![A-Za-z\d])", " ") for mark in (r"\*", r"\-", "="))
)
_bullets = replacing((r"•(?<=\s.)•*+", ""))
_literal_blocks = replacing((r"::\n", ":\n"))

#: These uncover new text, which is tidied before the next rule.
DECODING = [
    Rule("escapes", [("\\", 'nu"')], decode_escapes),
    Rule("tags", [("<", ascii_letters + "/!")], strip_evident_tags),
    Rule("entities", [("&", ascii_letters + "#")], decode_entities),
    Rule("templates", [("{", "%:#/")], _templates),
]

MARKUP = [
    Rule("references", [("]", "[")], _references),
    Rule("line marks", [("\n", "-=~*_#^+|:.`>•[")], _lines),
    Rule("page numbers", [("\n", "P", "a", "g")], _page_numbers),
    Rule("code", [("`",)], _code),
    Rule("links", [("]", "(")], _links),
    Rule("footnotes", [("[", "^#cต" + digits), ("]", "_")], _footnotes),
    Rule("escaped marks", [("\\", "*_")], _escaped_marks),
    Rule("stars", [("*",)], _stars),
    Rule("separators", [("*-=", "*-=", "*-=")], _separators),
    Rule("underscores", [(' \n("]', "_")], _underscores),
    Rule("strikes", [("~", "~")], _strikes),
    Rule("bullets", [("•",)], _bullets),
    Rule("literal blocks", [(":", ":", "\n")], _literal_blocks),
]

#: Last, and whenever another rule has run: a number may stand behind any other mark.
NUMBERING = Rule(
    "numbering",
    [
        ("\n", digits + "๐๑๒๓๔๕๖๗๘๙("),
        ("\n", ascii_letters + "".join(map(chr, range(ord("ก"), ord("น") + 1))), ".)"),
        ("\n", "ivxIVX", "ivxIVX"),
    ],
    strip_numbering,
)
