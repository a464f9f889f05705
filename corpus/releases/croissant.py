"""A release's description in MLCommons Croissant 1.0."""

from typing import Any

import pyarrow as pa

from corpus.records import SPLITS
from corpus.releases.card import languages
from corpus.releases.folder import ROWS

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


def croissant(manifest: dict[str, Any]) -> dict[str, Any]:
    splits = [split for split in SPLITS if manifest["counts"][split]]
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": _CROISSANT + "1.0",
        "name": manifest["name"],
        "description": "Matched human and AI texts, split without leaks, for detectors of AI-written text.",
        "datePublished": manifest["created_at"][:10],
        "version": f"{len(manifest['earlier_releases']) + 1}.0.0",
        "citeAs": f"Release {manifest['name']}, built with provenance-corpus",
        "inLanguage": languages(manifest),
        "license": [entry["license"] or "unknown" for entry in manifest["audit"]["licenses"]],
        "distribution": [_file(f"{split}.parquet", manifest) for split in splits],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": split,
                "name": split,
                "field": [_field(split, field) for field in ROWS],
            }
            for split in splits
        ],
    }


def _file(name: str, manifest: dict[str, Any]) -> dict[str, Any]:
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
