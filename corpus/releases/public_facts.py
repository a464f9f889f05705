"""The recipe and the other facts of a build as a manifest has them: no key, no local path, no stripped words."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from corpus.recipe import Recipe
from corpus.releases.folder import BuildFacts
from corpus.releases.private_names import PrivateNames, is_local_path, last_part
from corpus.sources.files.finding import kind_of

WITHHELD = "withheld"
_SECRET_WORDS = r"keys?|token|secret|passw(?:or)?d|pwd|auth\w*|credentials?|cookies?|headers?|sig(?:nature)?"
_SECRET_NAME = re.compile(rf"(?i)(?:{_SECRET_WORDS})(?:[_-]?id)?$")
_SECRET_VALUE = re.compile(
    rf"""(?ix) (?:{_SECRET_WORDS}) ["']? \s* [:=] | \b(?:bearer|basic)\s+\S{{8}} | \b(?:sk|hf|gsk)[-_]\S{{6}}
    | (?=[a-z_-]*\d) (?=[\d_-]*[a-z]) (?![\w-]*[-_]\d+[bm]\b) [\w-]{{24}}"""
)
_ADDRESS = re.compile(r"(?!file:)\w+://\S+")
#: The keys whose value is a model. Its folder's own name says which.
_MODEL_KEYS = ("model", "paraphrase_model", "revision", "answers_as")
_FILE_KEYS = ("path", "exclude")
#: The parts of a regular expression that have letters or digits, and spell nothing.
_REGEX_SYNTAX = re.compile(r"\\[pP]\{\w+\}|\\[AZbBdDsSwWnrt]|\{[\d,]+\}|\(\?[a-z]+[:)]|a-z|A-Z|0-9")
_PERSONAL_COLUMNS = ("text", "author", "document", "url", "folder", "name")


def private_names(facts: BuildFacts, folder: Path, secret: str) -> PrivateNames:
    origins = [*facts["sources"].values(), *facts["excluded"].values()]
    files = {file["path"] for origin in origins for file in origin.get("files", ())}
    named = map(last_part, _source_paths(Recipe.model_validate(facts["recipe"])))
    tables = {name for name in named if kind_of(Path(name)) not in (None, "document")}
    return PrivateNames(secret, folder, files, tables)


def _source_paths(recipe: Recipe) -> Iterator[str]:
    for entry in (*recipe.sources, *recipe.exclude):
        if path := entry if isinstance(entry, str) else entry.path:
            yield path


def public_facts(facts: BuildFacts, names: PrivateNames) -> BuildFacts:
    """`facts` as they may be published. The boilerplate list is left as it is."""
    public = {key: _public(value, key, names) for key, value in facts.items() if key != "boilerplate"}
    # A plain entry of `exclude` is recorded under its path.
    paths = [entry for entry in facts["recipe"].get("exclude", ()) if isinstance(entry, str)]
    excluded = {}
    for name, origin in public["excluded"].items():
        label = names.file(name) if name in paths else name
        excluded[names.pseudonym("local", name) if label in excluded else label] = origin
    return cast(BuildFacts, {**facts, **public, "excluded": excluded})


def _public(value: Any, key: str, names: PrivateNames) -> Any:
    if isinstance(value, list):
        return [_public(entry, key, names) for entry in value]
    if isinstance(value, str):
        return _public_text(value, key, names)
    if not isinstance(value, dict):
        return value
    if key == "options":
        return _public_options(value, names)
    if key in ("columns", "classes", "families", "own_columns"):  # their keys are the user's own words
        return value
    public = {inner: _public(entry, inner, names) for inner, entry in value.items()}
    if isinstance(value.get("where"), str) and _may_name_someone(value["where"], value.get("columns", {})):
        public["where"] = names.pseudonym(WITHHELD, value["where"])
    return public


def _public_text(text: str, key: str, names: PrivateNames) -> str:
    if key == "strip":
        spells_something = any(map(str.isalnum, _REGEX_SYNTAX.sub("", text)))
        return names.pseudonym(WITHHELD, text) if spells_something else text
    if _ADDRESS.fullmatch(text):
        parts = urlsplit(text)
        # Some services take the key as a part of the route.
        route = "" if _SECRET_VALUE.search(parts.path) else parts.path
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{route}"
    plugin_file, _, function = text.rpartition(":")
    if plugin_file.endswith(".py"):
        return f"{last_part(plugin_file)}:{function}"
    if key in _FILE_KEYS:
        return last_part(text) if text.endswith(".py") else names.file(text)
    if is_local_path(text) or (last_part(text) != text and os.path.exists(names.folder / text)):  # noqa: PTH110 (it accepts any text)
        return last_part(text) if key in _MODEL_KEYS else names.file(text)
    return text


def _public_options(value: Any, names: PrivateNames, key: str = "") -> Any:
    """Free-form settings, without whatever is named like a key or looks like one, at any depth."""
    if _SECRET_NAME.search(key):
        return WITHHELD
    if isinstance(value, dict):
        # As in { name = "x-api-key", value = "..." }.
        if any(isinstance(entry, str) and _SECRET_NAME.search(entry) for entry in value.values()) and key:
            return WITHHELD
        return {inner: _public_options(entry, names, inner) for inner, entry in value.items()}
    if isinstance(value, list):
        # An entry is named by the one before it, as in ["--api-key", "..."].
        before = [key, *(entry if isinstance(entry, str) else key for entry in value)]
        return [_public_options(entry, names, name) for name, entry in zip(before, value, strict=False)]
    if not isinstance(value, str):
        return value
    text = _public_text(value, "", names)
    if text == value and _SECRET_VALUE.search(text):
        return WITHHELD
    return text


def _may_name_someone(condition: str, columns: dict[str, str]) -> bool:
    """Whether a `where` compares a column that holds names, paths or wording with a text of its own."""
    personal = {*_PERSONAL_COLUMNS, *(columns.get(name, name).lower() for name in _PERSONAL_COLUMNS)}
    mentioned = any(re.search(rf"\b{re.escape(name)}\b", condition.lower()) for name in personal if name)
    return "'" in condition and (mentioned or any(mark in condition for mark in "/\\@"))
