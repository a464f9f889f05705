"""The data set card. Its front matter is also what tells `datasets.load_dataset` the four splits."""

import json
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$!]|(?<=:)/|(?<=www)\.")


def card(manifest: dict[str, Any]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _as_text, "table": _table, "json": json.dumps}
    return environment.get_template("card.md.jinja").render(manifest, languages=languages(manifest))


def languages(manifest: dict[str, Any]) -> list[str]:
    present = (entry["language"] for entry in manifest["audit"]["balance"]["languages"])
    return sorted({part for name in present for part in name.split("-")} - {"other"})


def _as_text(value: object) -> str:
    """Users' names and words, escaped so that they are neither Markdown nor HTML."""
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"
    printable = "".join(c if c.isprintable() else " " for c in ("" if value is None else str(value)))
    return _MARKDOWN.sub(lambda match: "&lt;" if match[0] == "<" else "\\" + match[0], printable)


def _table(entries: list[dict[str, Any]]) -> str:
    if not entries:
        return "None."
    lines = [[_as_text(key) for key in entries[0]], ["---"] * len(entries[0])]
    lines += [[_as_text(value) for value in entry.values()] for entry in entries]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
