"""Prompt templates by method, language and genre."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from corpus.recipe.loading import read_toml

_FIELD = re.compile(r"\{(\w+)\}")
# Chat templates read these as turn boundaries. The invisible joiner that defuses one is not canonical,
# so it never reaches a stored text.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?(?:s|think|bos|eos|pad|unk|\w+_of_turn)>)|\[(?=/?INST\])")


@dataclass(frozen=True)
class Prompt:
    template: str
    examples: tuple[tuple[str, str], ...] = ()

    def fill(self, **values: object) -> str:
        """One pass, so braces and control tokens in users' text stay text."""
        return _FIELD.sub(lambda field: _defused(str(values[field[1]])), self.template)


def _defused(text: str) -> str:
    return _CONTROL_TOKEN.sub("\\g<0>\u2060", text) if "<" in text or "[" in text else text


@cache
def built_in() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("prompts.toml"))


@cache
def genre_of(domain: str | None) -> str:
    """The built-in genre that a row's `domain` suggests."""
    genres: Mapping[str, Any] = built_in()["genres"]
    name = (domain or "").lower()
    return next((genre for genre, entry in genres.items() if re.search(entry["domains"], name)), "other")


def genre_phrase(domain: str | None, language: str) -> str:
    return str(built_in()["genres"][genre_of(domain)][language.partition("-")[0]])


class Prompts:
    """The templates of one method: a step's own where it has them, and the built-in ones otherwise.

    Each of `given` is a template, or the name of a TOML file of `[language] genre = [templates]`.
    """

    def __init__(
        self,
        defaults: Mapping[str, Any],
        given: Sequence[str],
        folder: Path,
        owner: str,
        fields: Sequence[str],
    ) -> None:
        self._inline = [entry for entry in given if not entry.endswith(".toml")]
        self._files = [read_toml(folder / entry) for entry in given if entry.endswith(".toml")]
        self._defaults = defaults
        self._chosen: dict[tuple[str, str | None], list[Prompt]] = {}
        try:
            filed = [
                t for file in self._files for genres in file.values() for v in genres.values() for t in v
            ]
        except (AttributeError, TypeError):
            raise InputError(f'prompts in {owner}: write the file as [en] default = ["..."].') from None
        for template in self._inline + filed:
            _check(template, owner, fields)

    def choices(self, language: str, domain: str | None) -> list[Prompt]:
        if (language, domain) not in self._chosen:
            own = self._inline + [t for file in self._files for t in _lookup(file, language, domain)]
            self._chosen[language, domain] = [Prompt(t) for t in own] or self._built_in(language, domain)
        return self._chosen[language, domain]

    def _built_in(self, language: str, domain: str | None) -> list[Prompt]:
        examples = _lookup(self._defaults, language, "examples") if "examples" in self._defaults["en"] else []
        return [
            Prompt(template, tuple((Prompt(template).fill(text=old), new) for old, new in examples))
            for template in _lookup(self._defaults, language, domain if domain != "examples" else None)
        ]


def _lookup(table: Mapping[str, Any], language: str, domain: str | None) -> list[Any]:
    genres = table.get(language) or table.get(language.partition("-")[0]) or {}
    return list(genres.get(domain) or genres.get(genre_of(domain)) or genres.get("default") or [])


def _check(template: str, owner: str, fields: Sequence[str]) -> None:
    used = _FIELD.findall(template)
    allowed = ", ".join(f"{{{field}}}" for field in fields)
    for field in used:
        if field not in fields:
            raise InputError(f"prompts in {owner}: a template uses {{{field}}}. It can use {allowed}.")
    if fields[0] not in used:
        raise InputError(f"prompts in {owner}: a template has no {{{fields[0]}}}. Add it: {template[:60]!r}")
