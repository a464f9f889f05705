"""Human prose that every Python installation has: the reference manual behind `help()`."""

import re
from collections.abc import Iterator
from itertools import groupby

from corpus.errors import InputError
from corpus.records import digest

MIN_WORDS = 60
ENOUGH_WORDS = 110
MAX_WORDS = 200

_HEADING = re.compile(r"(.+)\n([*=~^-])\2{2,}")
_SIGNATURE = re.compile(r"(?:class |classmethod |static )?((?:\w+\.)*\w+)\(.*\)")
_FOOTNOTE_MARK = re.compile(r" ?(?<![\w\"\]])\[\d+\]")
_NOT_PROSE = re.compile(
    r"::=|>>>|\||\S {3,}\S|#| = |^(?:Changed|New|Added|Deprecated) (?:in|since) version|^See also"
)


def python_docs() -> Iterator[dict[str, str]]:
    """Passages of whole paragraphs. Each section of the manual is a document of its own."""
    for (section, name), paragraphs in groupby(_paragraphs(), key=lambda paragraph: paragraph[0]):
        for text in _passages([text for _, text in paragraphs]):
            yield {
                "id": digest(text)[:12],
                "text": text,
                "topic": _topic(section, name),
                "document": f"python-docs:{section}",
                "domain": "technical",
                "license": "PSF-2.0",
                "url": "https://docs.python.org/3/reference/",
            }


def _topic(section: str, name: str) -> str:
    subject = section if "Python" in section else f"{section} in Python"
    return subject.replace("*__", "__").replace("__*", "__") + (f": {name}" if name else "")


def _topics() -> list[str]:
    try:
        from pydoc_data.topics import topics
    except ImportError as error:
        raise InputError(
            "This Python was installed without its manual (pydoc_data), which python_docs reads. "
            "Use a full installation, or give the source a path."
        ) from error
    # Long topics repeat the short ones, so they come first and keep their sections whole.
    return sorted(topics.values(), key=lambda topic: (-len(topic), topic))


def _paragraphs() -> Iterator[tuple[tuple[str, str], str]]:
    """Each prose paragraph once, with its section and the function or method that it describes."""
    seen = set()
    for topic in _topics():
        section = name = ""
        for block in re.split(r"\n\s*\n", topic.strip()):
            text = _FOOTNOTE_MARK.sub("", " ".join(block.split()))
            if heading := _HEADING.fullmatch(block):
                section = heading[1]
                name = ""
            elif not block.startswith(" "):
                signature = _SIGNATURE.fullmatch(block.partition("\n")[0])
                name = f"{signature[1].removeprefix('object.')}()" if signature else ""
            if section and text not in seen and _is_prose(block):
                seen.add(text)
                yield (section, name), text


def _is_prose(block: str) -> bool:
    indents = {len(line) - len(line.lstrip()) for line in block.split("\n")}
    text = block.strip()
    return (
        len(indents) == 1  # list items and footnotes hang
        and len(text.split()) >= 8
        and (text[0].isupper() or text[0] == '"')
        and _FOOTNOTE_MARK.sub("", text).endswith((".", ".)"))
        and not _NOT_PROSE.search(text)
    )


def _passages(paragraphs: list[str]) -> Iterator[str]:
    taken: list[str] = []
    words = 0
    for paragraph in paragraphs:
        size = len(paragraph.split())
        if words >= ENOUGH_WORDS or words + size > MAX_WORDS:
            if MIN_WORDS <= words <= MAX_WORDS:
                yield "\n\n".join(taken)
            taken = []
            words = 0
        taken.append(paragraph)
        words += size
    if MIN_WORDS <= words <= MAX_WORDS:
        yield "\n\n".join(taken)
