"""One HTML file that needs no network and runs no script. Every plain string is escaped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

Tone = Literal["plain", "good", "bad", "warning"]
_NUMBER = re.compile(r"[-+]?\d[\d,.]*(e[-+]?\d+)?%?( \(.*\))?")


@dataclass(frozen=True)
class Paragraph:
    """With a tone, it is set apart as a notice."""

    kind: ClassVar = "paragraph"
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Card:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Cards:
    kind: ClassVar = "cards"
    cards: Sequence[Card]


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    def is_numeric(self, column: int) -> bool:
        cells = [cell for row in self.rows if (cell := _cell(row[column]))]
        return all(_NUMBER.fullmatch(cell) for cell in cells)

    def without_empty_columns(self) -> "Table":
        kept = [index for index in range(len(self.columns)) if any(_cell(row[index]) for row in self.rows)]
        rows = [[row[index] for index in kept] for row in self.rows]
        return Table(self.title, [self.columns[index] for index in kept], rows, self.caption)


@dataclass(frozen=True)
class Figure:
    title: str
    plot: Markup
    caption: str = ""


@dataclass(frozen=True)
class Figures:
    """Plots, side by side where the window is wide enough."""

    kind: ClassVar = "figures"
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Passage:
    heading: str
    detail: str
    #: The text in pieces, each `kept`, `added`, `removed` or `marked`.
    pieces: Sequence[tuple[str, str]]
    language: str


@dataclass(frozen=True)
class Passages:
    """Texts side by side, with their edits marked."""

    kind: ClassVar = "passages"
    title: str
    passages: Sequence[Passage]


Block = Paragraph | Cards | Table | Figures | Passages


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def render_page(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """The page. A section with no blocks is left out."""
    environment = Environment(
        loader=PackageLoader("corpus.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    filled = [section for section in sections if section.blocks]
    return environment.get_template("page.html").render(title=title, subtitle=subtitle, sections=filled)


def _cell(value: object) -> str:
    if type(value) is int:
        return f"{value:,}"
    return f"{value:.4g}" if type(value) is float else "" if value is None else str(value)
