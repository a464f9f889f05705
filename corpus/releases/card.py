"""A release's descriptions: the data set card, and the same in MLCommons Croissant 1.0.

The card's front matter is also what tells `datasets.load_dataset` the four splits.
"""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from corpus.recipe.document import Card
from corpus.releases.coverage import INVARIANTS, Unchecked, status
from corpus.releases.folder import ROWS, ReleaseManifest, own_schema
from corpus.schema import SPLITS

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$!]|(?<=:)/|(?<=www)\.")


def card(manifest: ReleaseManifest) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _as_text, "table": _table, "json": json.dumps, "fenced": _fenced}
    template = environment.get_template("card.md.jinja")
    return template.render(
        manifest,
        languages=languages(manifest),
        curator=_curator(manifest),
        own_columns=own_schema(manifest).names,
        checks=_checks(manifest),
    )


def _curator(manifest: ReleaseManifest) -> Card:
    return Card.model_validate(manifest["recipe"].get("card", {}))


def _checks(manifest: ReleaseManifest) -> list[dict[str, str]]:
    """`freeze` and `fill` keep no release that fails a check, so each has passed or could not be made."""
    gaps = [Unchecked(**entry) for entry in manifest["audit"]["unchecked"]]
    return [
        {
            "guarantee": promise,
            "verdict": status(invariant, gaps),
            "limits": " ".join(gap.reason for gap in gaps if gap.invariant == invariant),
        }
        for invariant, promise in INVARIANTS.items()
    ]


def _fenced(text: str) -> str:
    """A block of code that no run of backticks in `text` can end."""
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.strip()}\n{fence}"


def languages(manifest: ReleaseManifest) -> list[str]:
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


_CROISSANT = "http://mlcommons.org/croissant/"
_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform "
    "equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": _CROISSANT,
    "rai": _CROISSANT + "RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
} | {term: f"cr:{term}" for term in _TERMS.split()}
_TYPES = (
    (pa.types.is_boolean, "sc:Boolean"),
    (pa.types.is_integer, "sc:Integer"),
    (pa.types.is_floating, "sc:Float"),
    (pa.types.is_temporal, "sc:Date"),
)


def croissant(manifest: ReleaseManifest) -> dict[str, Any]:
    splits = [split for split in SPLITS if manifest["counts"][split]]
    curator = _curator(manifest)
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": _CROISSANT + "1.0",
        "name": manifest["name"],
        "description": curator.description or "Human and AI texts for detectors of AI-written text.",
        "datePublished": manifest["created_at"][:10],
        "version": f"{len(manifest['earlier_releases']) + 1}.0.0",
        "citeAs": curator.citation or f"Release {manifest['name']}, built with provenance-corpus",
        "inLanguage": languages(manifest),
        "license": [entry["license"] or "unknown" for entry in manifest["audit"]["licenses"]],
        "distribution": [_file(f"{split}.parquet", manifest) for split in splits],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": split,
                "name": split,
                "field": [_field(split, field) for field in (*ROWS, *own_schema(manifest))],
            }
            for split in splits
        ],
    }


def _file(name: str, manifest: ReleaseManifest) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "encodingFormat": "application/x-parquet",
        "sha256": manifest["files"][name],
    }


def _field(split: str, field: pa.Field) -> dict[str, Any]:
    return {
        "@type": "cr:Field",
        "@id": f"{split}/{field.name}",
        "name": field.name,
        "dataType": next((name for test, name in _TYPES if test(field.type)), "sc:Text"),
        "source": {"fileObject": {"@id": f"{split}.parquet"}, "extract": {"column": field.name}},
    }
