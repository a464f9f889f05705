r"""Line breaks, quotes and accents that an export spelled with a backslash, as in `Good.\n\nWe'll be back`."""

import re

from corpus.thai.formulas import FORMULA

_TEX_COMMAND = (
    r"n(?:u|e|eq|eg|i|ot|otin|abla|mid|[lg]eq|exists|atural|[ew]arrow|ew(?:line|page|command|theorem)?"
    r"|o(?:indent|number|limits|cite)|orm(?:alsize)?|(?:[Ll]eft|[Rr]ight)+arrow)(?![a-z])"
)
#: Where a backslash is meant: formulas, commands, Windows paths, strings in code, and an escape talked about.
_MEANT = "|".join(
    [
        FORMULA,
        rf"\\{_TEX_COMMAND}",
        r"(?:\\\\|:(?<=\b[A-Za-z]:)\\|\.(?<![^\s.]\.)(?<!\.\.\.)\\)\S*+",
        r"\\(?![nrtu\"])\w[^\s\"]*+",
        r"[(=]\s?[a-z]?(?:\"(?:[^\"\\]|\\.){1,200}+\"|'[^']{1,200}+')(?=[),;\s]|\Z)",
        r"[\"'`](?<![\w\\].)[^\s\"'`]{1,40}+(?<!\\)[\"'`]",
        r"\\(?<=[\w,] .)(?:r\\)?n(?=[,.)]| [a-zก-๎])",
    ]
)
#: The first character of every choice. Testing for it saves trying them all at each place.
_FIRST = r"[$\\:.(=\"'`]"
_ESCAPE = re.compile(
    rf"(?={_FIRST})(?:(?P<meant>{_MEANT})|(?P<line_break>(?:(?:\\r)?\\n(?:\\t)*+)++)"
    r"|\\u(?P<code>00[a-f][\da-f]|01[\da-f]{2}|20[12][\da-f]|0e[0-5][\da-f])"
    r"|\\\"(?<![A-Za-z{]..)\"?(?P<quoted>[^\"]{1,500}?)\\\"\"?(?![A-Za-z{]))"
)
#: `\n` before a small letter may start a name, as in `src\nodes`, unless the text has a clearer one.
_CLEAR_LINE_BREAK = re.compile(r"\\n(?:(?![a-z])|(?<=[.!?]..)|(?<=[.!?] ..)|(?<=\\n..))")


def decode_escapes(text: str) -> str:
    """`text` with the characters that its escapes stand for."""
    breaks = (escape for escape in _ESCAPE.finditer(text) if escape["line_break"])
    has_breaks = any(escape[0] != r"\n" or _CLEAR_LINE_BREAK.match(text, escape.start()) for escape in breaks)

    def decode(escape: re.Match[str]) -> str:
        if escape["line_break"] and has_breaks:
            return "\n"
        if escape["code"]:
            return chr(int(escape["code"], 16))
        if escape["quoted"]:
            return f'"{escape["quoted"]}"'
        return escape[0]

    return _ESCAPE.sub(decode, text)
