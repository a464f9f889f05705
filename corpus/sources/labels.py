"""Classes that the input states although the recipe maps none: in a column, or in the names of folders.

A text is human unless something says otherwise, so whatever does say otherwise has to be read, or refused.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from corpus.errors import InputError
from corpus.recipe import Source
from corpus.schema import HUMAN, RAW_AI
from corpus.sources.batch import strings
from corpus.sources.families import known_families
from corpus.sources.values import class_keyword, class_names, keyword, tidy

#: A column with more distinct values is no label.
_MOST_VALUES = 60
_LONGEST_VALUE = 80
#: The names of a column that can hold little else than a text's class.
_LABEL = re.compile(
    r"(?:(?:true|gold|binary|class|text)_)?(?:labels?|class|target|y|ground_truth)(?:_(?:name|text|str))?"
)
#: Those of a column that says who or what wrote the text.
_WRITER = re.compile(
    r"(?:model|llm|source|src|origin|authorship|writer|(?:written|generated|created)_by)(?:_(?:name|type))?"
    r"|author_type"
)
_AI_FLAG = re.compile(r"(is_?)?((ai|llm|machine)_?)?generated|is_?(ai|llm|machine|human)|llm")
_TRUTH_VALUES = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no"}
_HUMAN_WORDS = {"human", "humans", "real", "original", "student", "students", "people", "มนุษย์", "คน"}
_AI_WORDS = {"ai", "llm", "llms", "machine", "generated", "synthetic", "bot", "chatbot", "เอไอ"}
#: Words that may stand beside those in a class's name.
_FILLER = re.compile(r"(?:text|essay|answer|sample|data|file|doc|writing)s?|written|authored|made|by|only")
_EXTENSIONS = re.compile(r"(?:\.[A-Za-z]\w*)+$")
_NUMBERING = re.compile(r"(?<=[^\W\d_])[ _-]*\(?\d+\)?$")
_OTHERWISE = 'or provenance = "human" if people wrote all of it.'


def leaves_classes_open(source: Source) -> bool:
    """Whether the recipe says nothing about the classes of the source's rows."""
    mapped = any(keyword(field) == "provenance" for field in source.columns)
    return not (mapped or source.format or source.provenance or source.role == "benchmark")


def refuse_flag_columns(names: Iterable[str], file: str) -> None:
    for name in sorted(names):
        if _AI_FLAG.fullmatch(name):
            raise InputError(
                f'The column "{name}" suggests that {file} holds AI text. '
                f'Set columns = {{ provenance = "{name}" }} '
                f'and classes = {{ <value> = "human", <value> = "raw_ai" }}, {_OTHERWISE}'
            )


class LabelSurvey:
    """The values of each column that has few, over all the tables that have no column `provenance`."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._values: dict[str, set[str]] = {}
        self._no_labels: set[str] = set()
        self._files: dict[str, str] = {}

    def add(self, table: pa.Table, file: str, used: Collection[str]) -> None:
        """`used` are the columns whose meaning is known."""
        for name in table.column_names:
            if name in used or name in self._no_labels:
                continue
            found = _few_values(table[name])
            values = self._values.setdefault(name, set())
            values.update(found or ())
            self._files.setdefault(name, file)
            if found is None or len(values) > _MOST_VALUES:
                self._no_labels.add(name)
                del self._values[name]

    def label_column(self) -> str | None:
        """The one column that plainly names each row's class."""
        known = class_names(self._source.classes)
        plain = [name for name, values in self._values.items() if _names_classes(name, values, known)]
        return plain[0] if len(plain) == 1 else None

    def refuse_hints(self) -> None:
        """Raise InputError for a column that may tell AI text from human text."""
        for name, values in sorted(self._values.items()):
            if values and self._hints(name, values):
                generator = f', generator = "{name}"' if any(map(known_families, values)) else ""
                raise InputError(
                    f'The column "{name}" suggests that {self._files[name]} holds AI text. Set columns = '
                    f'{{ provenance = "{name}"{generator} }} and {_classes_key(values)}, {_OTHERWISE}'
                )

    def _hints(self, name: str, values: set[str]) -> bool:
        words = set(map(keyword, values))
        if _LABEL.fullmatch(name) and words <= _TRUTH_VALUES:
            # 1 is a machine in some data sets, a human in others, and a good review in many.
            return not re.search(rf"(?i)\b{name}\b", self._source.where or "")
        names_humans = len(values) > 1 and any(map(_suggests_human, values))
        if _has_both(values) or (_LABEL.fullmatch(name) and names_humans):
            return True
        if _LABEL.fullmatch(name) or _WRITER.fullmatch(name):
            return 2 * sum(map(_suggests_ai, values)) >= len(values)
        return False


def _few_values(column: pa.ChunkedArray) -> list[str] | None:
    if pa.types.is_nested(column.type):
        return None
    try:
        for part in (column[:200], column):  # the first rows rule out most columns cheaply
            distinct = pc.unique(part)
            if len(distinct) > _MOST_VALUES:
                return None
        values: list[str] = tidy(strings(distinct), "provenance").drop_null().to_pylist()
    except pa.ArrowException:
        return None
    return values if all(len(value) <= _LONGEST_VALUE for value in values) else None


def _names_classes(name: str, values: set[str], known: Mapping[str, str]) -> bool:
    classes = {known.get(class_keyword(value)) for value in values}
    if None in classes or classes <= {HUMAN}:
        return False
    return bool(_LABEL.fullmatch(name) or (_WRITER.fullmatch(name) and HUMAN in classes))


def _suggests(value: str, words: set[str]) -> bool:
    """`cmv_human` and "Human essays" name a class. "Human resources" is a topic."""
    own = {
        word for word in re.split(r"[\s\d_.:/()-]+", keyword(value)) if word and not _FILLER.fullmatch(word)
    }
    return bool(own & words) and (" " not in value or own <= _HUMAN_WORDS | _AI_WORDS)


def _suggests_ai(value: str) -> bool:
    return _suggests(value, _AI_WORDS) or (len(value.split()) <= 3 and bool(known_families(value)))


def _suggests_human(value: str) -> bool:
    return _suggests(value, _HUMAN_WORDS) and not _suggests_ai(value)


def _has_both(values: Collection[str]) -> bool:
    return any(map(_suggests_human, values)) and any(map(_suggests_ai, values))


def _classes_key(values: Iterable[str]) -> str:
    """The key `classes`, with as much filled in as the values tell."""
    pairs = []
    for value in sorted(values)[:12]:
        guess = "<human or raw_ai>"
        if _suggests_ai(value):
            guess = RAW_AI
        elif _suggests_human(value):
            guess = HUMAN
        pairs.append(f'{json.dumps(value, ensure_ascii=False)} = "{guess}"')
    return f"classes = {{ {', '.join(pairs)} }}"


class PathLabel(NamedTuple):
    provenance: str
    generator: str | None


def labels_by_path(files: Collection[str], source: Source) -> dict[str, PathLabel]:
    """What the names of its folders say of each file, or else what the names of all the files say.

    Only the part of the path in which the files differ counts, since a project may well be called `ai`.
    """
    known = class_names(source.classes)
    labels = _path_labels(_folders(files), known)
    if not labels:
        labels = _path_labels({file: _file_names(file) for file in files}, known)
        if len(labels) < len(files):  # among many titles, one may be "Machine"
            return {}
    classes = {label.provenance for label in labels.values()}
    # Beside `biology`, a folder `ai` may be a subject.
    is_stated = HUMAN in classes or bool(source.classes)
    return labels if is_stated and classes - {HUMAN} else {}


def _path_labels(names: Mapping[str, list[str]], known: Mapping[str, str]) -> dict[str, PathLabel]:
    labels = {}
    for file, own in names.items():
        classes = {known[keyword(name)] for name in own if keyword(name) in known}
        if len(classes) == 1:  # human/ai could be either
            provenance = classes.pop()
            models = [name for name in own if provenance == RAW_AI and known_families(name)]
            labels[file] = PathLabel(provenance, next(iter(models), None))
    return labels


def refuse_telling_paths(files: Collection[str]) -> None:
    """`files` are about to be taken for human."""
    known = class_names({})
    parents = {PurePosixPath(file).parent.name for file in files}
    if len(parents) == 1 and (found := known.get(keyword(min(parents)), HUMAN)) != HUMAN:
        raise InputError(
            f'The folder "{min(parents)}" suggests AI text. Set provenance = "{found}", {_OTHERWISE}'
        )
    folders = {name for names in _folders(files).values() for name in names}
    stems = {name for file in files for name in _file_names(file)[-1:]}
    names = folders | stems if len(stems) <= _MOST_VALUES else folders
    if _has_both(names) or any(known.get(keyword(name), HUMAN) != HUMAN for name in folders):
        hints = [name for name in names if _suggests_ai(name) or _suggests_human(name)]
        raise InputError(
            f"The names of the files or folders suggest AI text. Set {_classes_key(hints)}, {_OTHERWISE}"
        )


def _folders(files: Collection[str]) -> dict[str, list[str]]:
    """For each file, its folders below those that all the files share."""
    folders = {file: file.split("/")[:-1] for file in files}
    levels = zip(*folders.values(), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {file: names[shared:] for file, names in folders.items()}


def _file_names(file: str) -> list[str]:
    """`ai_17` and `ai` for ai_17.txt. A bare number names nothing."""
    stem = _EXTENSIONS.sub("", file.rpartition("/")[2])
    if stem.isdigit():
        return []
    return [stem, _NUMBERING.sub("", stem)]
