"""The `[[sources]]` tables of a recipe."""

from typing import Any, Literal, Self

import webencodings
from pydantic import Field, field_validator, model_validator

from corpus.recipe.section import Name, OneOrMore, Options, Section, Shares
from corpus.schema import Provenance

Format = Literal["raid", "mage", "detectrl", "detectrl-x", "m4", "coling", "hc3", "beemo", "pan"]
Kind = Literal["csv", "json", "parquet", "xlsx", "document", "lines"]

_NEEDS = {
    "revision": ("dataset",),
    "config": ("dataset",),
    "options": ("dataset", "reader"),
    "kind": ("path",),
    "sheet": ("path",),
}


class Source(Section):
    name: Name
    path: Name | None = None
    dataset: Name | None = None
    builtin: Literal["python_docs"] | None = None
    reader: str | None = Field(default=None, pattern=r"^.+:.+$")
    revision: str | None = None
    config: str | None = None
    split: str | None = None
    options: Options = Field(default_factory=dict)

    kind: Kind | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    format: Format | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    classes: dict[str, Provenance] = Field(default_factory=dict)
    date_order: Literal["day-first", "month-first"] | None = None
    markup: Literal["auto", "html", "markdown", "none"] = "auto"
    role: Literal["corpus", "benchmark"] = "corpus"

    family: str | None = None
    domain: str | None = None
    license: str | None = None
    provenance: Provenance | None = None
    generator: str | None = None

    scan: int | None = Field(default=None, gt=0)
    limit: int | None = Field(default=None, gt=0)
    where: str | None = None
    strip: OneOrMore[str] = ()
    mask_contacts: bool = False

    generate: bool = True
    drafts: int | None = Field(default=None, ge=0)
    min_words: int | None = Field(default=None, ge=1)
    max_words: int | None = Field(default=None, ge=1)
    keep: OneOrMore[str] = ()
    credit_authors: bool = False
    topic_writer: str | None = None
    shares: Shares | None = None
    link: OneOrMore[Literal["topic", "url"]] = ()

    @property
    def family_name(self) -> str:
        return self.family or self.name

    @field_validator("format", "kind", mode="before")
    @classmethod
    def _in_any_case(cls, name: Any) -> Any:
        return name.strip().lower().replace("_", "-") if isinstance(name, str) else name

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, label: str) -> str:
        label = {"cp874": "windows-874", "utf-8-sig": "utf-8", "latin-1": "latin1"}.get(label.lower(), label)
        if webencodings.lookup(label) is None:
            raise ValueError(f'"{label}" is no encoding. Use a name such as "windows-874" or "windows-1252"')
        return label

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.dataset, self.builtin, self.reader)) != 1:
            raise ValueError("set exactly one of path, dataset, builtin and reader")
        for key, origins in _NEEDS.items():
            if getattr(self, key) and not any(getattr(self, origin) for origin in origins):
                raise ValueError(f"{key} applies only with {' or '.join(origins)}. Remove it")
        for key in ("strip", "mask_contacts"):
            if self.role == "benchmark" and getattr(self, key):
                raise ValueError(f'role = "benchmark" keeps every text as received. Remove {key}')
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError(f"min_words is {self.min_words}, above max_words ({self.max_words}). Lower it")
        if self.format == "detectrl-x" and self.classes.get("llm_refined_text") in ("human", "raw_ai"):
            raise ValueError('a refined text is "ai_edited_human" or "rewritten_ai". Change classes')
        return self
