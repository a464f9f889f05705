r"""Python's regular expressions, rewritten so that JavaScript finds the same matches.

JavaScript has no possessive quantifiers, and its `\w`, `\d` and `\b` know only ASCII.
"""

import re
from dataclasses import dataclass, field

_WORD = r"\p{L}\p{N}_"
_SPACE = r"\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
#: The members of each shorthand. Its capital stands for every other character.
_SHORTHANDS = {"w": _WORD, "d": r"\p{Nd}", "s": _SPACE}
_ANCHORS = {
    r"\A": "^",
    r"\Z": "$",
    r"\b": f"(?:(?<=[{_WORD}])(?![{_WORD}])|(?<![{_WORD}])(?=[{_WORD}]))",
}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPE = r"\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)"
_TOKEN = re.compile(
    rf"(?P<set>\[\^?\]?(?:{_ESCAPE}|[^\]\\])*\])"
    r"|(?P<opening>\((?:\?(?:P<(?P<name>\w+)>|<?[=!]|i?:)|(?!\?)))"
    r"|(?P<quantifier>(?:[*+?]|\{\d+(?:,\d*)?\})(?P<manner>[+?]?))"
    rf"|{_ESCAPE}|.",
    re.DOTALL,
)
_SET_MEMBER = re.compile(rf"(?P<first>{_ESCAPE}|.)(?:-(?P<last>{_ESCAPE}|.))?", re.DOTALL)
_REFERENCE = re.compile(r"\\(?:(?P<number>\d)|g<(?P<name>\w+)>)")


@dataclass
class _Group:
    opening: str
    ignores_case: bool
    items: list[str] = field(default_factory=list)


def js_pattern(pattern: re.Pattern[str]) -> dict[str, str]:
    """The `source` and `flags` of the same expression. Group 1, if it has no name, is called `g1`.

    Raises ValueError for syntax that it cannot carry over.
    """
    if pattern.flags & ~(re.UNICODE | re.IGNORECASE | re.DOTALL):
        raise ValueError(f"Cannot carry the flags of {pattern!r} over to JavaScript.")
    groups = [_Group("", ignores_case=False)]
    captures = 0
    for token in _TOKEN.finditer(pattern.pattern):
        group = groups[-1]
        if token["opening"]:
            opening = token[0].replace("(?i:", "(?:")
            if opening == "(" or token["name"]:
                captures += 1
                opening = f"(?<{_group_name(pattern, captures)}>"
            groups.append(_Group(opening, group.ignores_case or token[0] == "(?i:"))
        elif token[0] == ")":
            groups.pop()
            groups[-1].items.append(f"{group.opening}{''.join(group.items)})")
        elif token["manner"] == "+":
            # A lookahead never gives back what it has matched.
            name = f"held{token.start()}"
            group.items[-1] = rf"(?:(?=(?<{name}>{group.items[-1]}{token[0][:-1]}))\k<{name}>)"
        elif token["quantifier"]:
            group.items[-1] += token[0]
        else:
            group.items.append(_atom(token[0], pattern, group.ignores_case))
    return {"source": "".join(groups[0].items), "flags": "iu" if pattern.flags & re.IGNORECASE else "u"}


def js_template(template: str, pattern: re.Pattern[str]) -> str:
    """A replacement for the matches of `pattern`, as `String.replace` reads it."""

    def reference(match: re.Match[str]) -> str:
        return f"$<{match['name'] or _group_name(pattern, int(match['number']))}>"

    return _REFERENCE.sub(reference, template.replace("$", "$$"))


def _group_name(pattern: re.Pattern[str], number: int) -> str:
    names = {place: name for name, place in pattern.groupindex.items()}
    return names.get(number, f"g{number}")


def _atom(token: str, pattern: re.Pattern[str], ignores_case: bool) -> str:
    if token in ("(", "^", "$") or (ignores_case and token.startswith("[")):
        raise ValueError(f"Cannot carry {token} in {pattern!r} over to JavaScript.")
    if token == "|":
        return token
    if token == ".":
        return "[^]" if pattern.flags & re.DOTALL else r"[^\n]"
    if token in _ANCHORS:
        return _ANCHORS[token]
    if re.fullmatch(r"\\[1-9]", token):
        return rf"\k<{_group_name(pattern, int(token[1]))}>"
    if token.startswith("["):
        return _set(token)
    if re.fullmatch(r"\\[wdsWDS]", token):
        return _set(f"[{token}]")
    if ignores_case and token.isalpha():
        return f"[{token.lower()}{token.upper()}]"
    return _literal(token)


def _set(token: str) -> str:
    is_negated = token.startswith("[^")
    members = ""
    complements = []
    for member in _SET_MEMBER.finditer(token[1 + is_negated : -1]):
        shorthand = re.fullmatch(r"\\([wdsWDS])", member["first"])
        if shorthand and shorthand[1].isupper():
            complements.append(f"[^{_SHORTHANDS[shorthand[1].lower()]}]")
        elif shorthand:
            members += _SHORTHANDS[shorthand[1]]
        else:
            members += "-".join(_literal(end) for end in member.groups() if end)
    if not complements:
        return f"[^{members}]" if is_negated else f"[{members}]"
    choices = "|".join([f"[{members}]", *complements])
    return f"(?:(?!{choices})[^])" if is_negated else f"(?:(?={choices})[^])"


def _literal(token: str) -> str:
    character = token[-1]
    if len(token) > 2:
        character = chr(int(token[2:], 16))
    elif len(token) == 2 and character.isascii() and character.isalnum():
        if character not in _CONTROLS:
            raise ValueError(f"Cannot carry {token} over to JavaScript.")
        character = _CONTROLS[character]
    return character if character.isalnum() else rf"\u{{{ord(character):x}}}"
