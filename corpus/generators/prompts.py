"""Prompt templates: filling them, and finding those of a step by language and genre."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from corpus.files import read_toml
from corpus.recipe import Recipe, Step
from corpus.records import Row
from corpus.sources import own_names

LANGUAGE_NAMES = {"en": "English", "th": "Thai", "th-en": "Thai mixed with English"}
#: The style of a template that stands in the recipe itself. One from a file has the file's name as its style.
INLINE_STYLE = "custom"

# A source's own column can have a Thai name.
FIELD = re.compile(r"\{([\w\u0e00-\u0e7f]+)\}")
# Chat templates read these as turn boundaries. The invisible joiner that defuses one is not canonical,
# so it never reaches a stored text.
_CONTROL_TOKEN = re.compile(r"<(?=[|｜]|/?(?:s|think|bos|eos|pad|unk|\w+_of_turn)>)|\[(?=/?INST\])")


@dataclass(frozen=True)
class Prompt:
    """A template, with what a chat model is sent before it."""

    template: str
    #: Earlier turns of the chat, as (prompt, reply).
    examples: tuple[tuple[str, str], ...] = ()
    system: str | None = None
    style: str | None = None

    @cached_property
    def fields(self) -> frozenset[str]:
        return frozenset(FIELD.findall(self.template))

    def fill(self, values: Mapping[str, object]) -> str:
        """One pass, so braces and control tokens in users' text stay text."""
        return FIELD.sub(lambda field: _defused(str(values[field[1]])), self.template)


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


def for_language(table: Mapping[str, Any], language: str) -> Any:
    """The entry of a language. Thai stands in for code-switched Thai."""
    return table.get(language) or table.get(language.partition("-")[0])


def built_in_choices(table: Mapping[str, Any], language: str, key: str = "default") -> list[Prompt]:
    """The prompts under `key` in a built-in table of languages. The `default` ones have its examples."""
    entry = for_language(table, language)
    examples = entry.get("examples", []) if key == "default" else []
    return [
        Prompt(template, tuple((Prompt(template).fill({"text": old}), new) for old, new in examples))
        for template in entry[key]
    ]


def own_values(row: Row) -> dict[str, Any]:
    """The row's own columns that have a value."""
    columns = json.loads(row.get("own_columns") or "{}")
    return {name: value for name, value in columns.items() if value not in (None, "")}


def style_of(entry: str) -> str:
    """The style of an entry of a step's `prompts`."""
    return Path(entry).stem if entry.endswith(".toml") else INLINE_STYLE


class OwnPrompts:
    """The templates that a step of the recipe gives.

    Each entry of its `prompts` is a template, or the name of a TOML file of `[language] genre = [templates]`.
    A template can use `fields` and the sources' own columns, and has to use the first of `fields`. In place of
    a topic, an own column will do.
    """

    def __init__(self, step: Step, recipe: Recipe, owner: str, fields: Sequence[str]) -> None:
        self._owner = owner
        self._fields = fields
        sources = [source for source in recipe.sources if not step.sources or source.name in step.sources]
        self._columns = {name for source in sources for name in own_names(source)} - set(fields)
        self._inline = [
            self._checked(entry, INLINE_STYLE) for entry in step.prompts if not entry.endswith(".toml")
        ]
        self._files = [self._read(recipe.folder / entry) for entry in step.prompts if entry.endswith(".toml")]

    def choices(self, row: Row) -> list[Prompt]:
        """Those for the row's language and genre, less any that uses a column which the row lacks."""
        found = list(self._inline)
        for file in self._files:
            genres = for_language(file, row["language"]) or {}
            domain = row["domain"]
            found += genres.get(domain) or genres.get(genre_of(domain)) or genres.get("default") or []
        missing = self._columns - own_values(row).keys() if found else set()
        return [prompt for prompt in found if missing.isdisjoint(prompt.fields)]

    def _read(self, path: Path) -> dict[str, dict[str, list[Prompt]]]:
        style = style_of(path.name)
        file: dict[str, dict[str, list[Prompt]]] = {}
        try:
            for language, genres in read_toml(path).items():
                file[language] = {}
                for genre, given in genres.items():
                    templates = [given] if isinstance(given, str) else given
                    file[language][genre] = [self._checked(template, style) for template in templates]
        except (AttributeError, TypeError):
            raise InputError(f'prompts in {self._owner}: write the file as [en] default = ["..."].') from None
        return file

    def _checked(self, template: str, style: str) -> Prompt:
        prompt = Prompt(template, style=style)
        allowed = [*self._fields, *sorted(self._columns)]
        if unknown := prompt.fields.difference(allowed):
            names = ", ".join(f"{{{field}}}" for field in allowed)
            raise InputError(
                f"prompts in {self._owner}: a template uses {{{min(unknown)}}}. It can use {names}, "
                "and any column that you name in a source's keep."
            )
        needed = self._fields[0]
        stands_in = needed == "topic" and not self._columns.isdisjoint(prompt.fields)
        if needed not in prompt.fields and not stands_in:
            raise InputError(
                f"prompts in {self._owner}: a template has no {{{needed}}}. Add it: {template[:60]!r}"
            )
        return prompt
