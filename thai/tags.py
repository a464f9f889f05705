"""HTML: telling tags from prose such as `List<String>` and `a<b`, and keeping what a reader would see."""

import html
import re
from html.entities import html5

from corpus.thai.rules import replacing

_BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main ol option p pre section summary table
    tbody td tfoot th thead tr ul""".split()  # noqa: SIM905
)
_INLINE = frozenset(
    """a abbr b big cite code col del em font i img input ins kbd label link mark meta q s samp small source
    span strike strong sub sup tt u var wbr""".split()  # noqa: SIM905
)
_RAW_TEXT = frozenset({"script", "style", "title"})
_UNSEEN = frozenset({"nav", "noscript", "svg", "template", "iframe", "button", "select"})

_ATTRIBUTES = r"""(?:\s(?:=\s?"[^"<]*+"|=\s?'[^'<]*+'|[^<>])*+)?"""
_TAG = re.compile(rf"<(?:(/?)([A-Za-z][\w:-]*+)({_ATTRIBUTES}/?)>|(?!!--|!(?i:doctype)|\?xml))")
#: What follows a tag's name. In `a<b and c>d` it is neither a value nor a flag.
_TRUE_ATTRIBUTES = re.compile(
    r"""\w=\S|=\s?["']|\A[\s/]*+(?:(?:\w++-[\w-]++|async|checked|compact|controls|defer|disabled|hidden"""
    r"|itemscope|multiple|noshade|nowrap|open|reversed|scoped|selected)[\s/]*+)*+\Z",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"</([A-Za-z][\w:-]*+)\s?>")
_EVIDENCE = re.compile(
    r"<(?:/[a-z][\w:-]*+\s?>|[bh]r\s?/?>|!--|!doctype\s|(?:a|img|div|span|p|font)\s[\w-]++=[\"'\w]"
    r"|[a-z][\w-]*+\s[^<>]*+(?<=/)>|(?<![^\n]<)(?:p|li)>)",
    re.IGNORECASE,
)
_NAVIGATION = re.compile(
    r"""<(div|ul|ol|table|header|footer|aside)\s[^<>]*?\b(?:class|id|role)=["'](?:[^"'<>]*\s)?"""
    r"""(?:(?:doc|site|main|top)?-?nav(?:bar|igation|header|footer)?|breadcrumbs?|banner)["'\s]""",
    re.IGNORECASE,
)
_PROSE = re.compile(r"[a-z]{2}[.!?](?:\s+[A-Z]|\s*</p>)|[ก-๎]{60}")
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z][A-Za-z\d]{1,31};)")

#: Raised and lowered text, as plain text writes it: 3 1/2, 1st, CO2, 10^6, 2^(n+1) and x_i.
_raised_and_lowered = replacing(
    (r"<sup>(\d++)</sup>(?:[/⁄]|&frasl;)<sub>(\d++)</sub>", r" \1/\2"),
    (r"<sup>(st|nd|rd|th|[®™]|&reg;|&trade;|(?:\[[^<>\]]{1,40}\])++)</sup>", r"\1"),
    (r"<sub>(?<=[A-Za-z)].....)(\d++)</sub>(?!\d)", r"\1"),
    (r"(<su[pb]>)(?<=[\w)\]>;].....)(\w{1,9}[-+*/][\w+*/-]{1,20})(?=</su[pb]>)", r"\1(\2)"),
    (r"<sup>(?<=[\w)\]>;].....)(?=[^\s<]{1,40}</sup>)", "^"),
    (r"<sub>(?<=[\w)\]>;].....)(?=[^\s<]{1,40}</sub>)", "_"),
    (r"</su[pb]>(?!\w)", ""),
    (r"</?su[pb]>", " "),
)


def strip_evident_tags(text: str) -> str:
    """`strip_tags` if the text holds something that only HTML does, such as a closing tag."""
    return strip_tags(text) if _EVIDENCE.search(text) else text


def strip_tags(text: str) -> str:
    """The text that a browser would show, a block a line, and anything in angle brackets that is no tag."""
    text = _without_navigation(text)
    closed = {name.lower() for name in _CLOSING.findall(text)}
    last_comment_end = text.rfind("-->") + 1
    text = text[:last_comment_end] + text[last_comment_end:].replace("<!--", "&lt;!--")
    flat = _TAG.sub(lambda tag: _flatten(tag, closed), text)
    if "<su" in flat or "</su" in flat:
        flat = _raised_and_lowered(flat)
    if "<" not in flat:
        return decode_entities(flat)
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(flat)
    page.strip_tags(list(_RAW_TEXT))
    return page.text()


def _without_navigation(text: str) -> str:
    """Without the blocks that say that they are navigation, as `nav` does, and that hold links and no prose."""
    kept = []
    start = 0
    position = 0
    while opening := _NAVIGATION.search(text, position):
        depth = 1
        position = len(text)
        for tag in re.compile(rf"<(/?){opening[1]}\b[^<>]*+>", re.IGNORECASE).finditer(text, opening.end()):
            depth += -1 if tag[1] else 1
            if not depth:
                position = tag.end()
                block = text[opening.start() : position]
                if "href" in block and not _PROSE.search(block):
                    kept.append(text[start : opening.start()])
                    start = position
                break
    return "\n".join([*kept, text[start:]])


def decode_entities(text: str) -> str:
    """Only whole entities count, so "AT&T" and "?a=1&copy=2" stay. Twice-escaped ones are decoded too."""
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, f"&{name}")


def _flatten(tag: re.Match[str], closed: set[str]) -> str:
    """What the parser gets for a tag. Nesting is taken out, because its time is quadratic in depth."""
    slash, name, attributes = tag.groups("")
    name = name.lower()
    is_empty = attributes.endswith("/")
    is_known = name in _BLOCKS or name in _INLINE or name in closed
    is_tag = is_empty or (is_known and (not attributes or _TRUE_ATTRIBUTES.search(attributes)))
    if not is_tag:
        return "&lt;" + tag[0][1:]
    if name in ("sup", "sub") or (name in _RAW_TEXT and name in closed):
        return f"<{slash}{name}>"
    if name in _UNSEEN and not is_empty:
        return f"<{slash}template>"
    if name in _BLOCKS:
        return "\n"
    return "" if name in _INLINE and name != "img" else " "
