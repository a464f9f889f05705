"""The `[[sources]]` tables of a recipe."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from corpus.recipe.section import Name, Section, Shares


class Source(Section):
    name: Name
    path: str | None = None
    dataset: str | None = None
    builtin: Literal["python_docs"] | None = None
    reader: str | None = None
    revision: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    family: str | None = None
    domain: str | None = None
    license: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    format: str | None = None
    encoding: str = "utf-8"
    markup: Literal["auto", "html", "markdown", "none"] = "auto"
    role: Literal["corpus", "benchmark"] = "corpus"

    limit: int | None = Field(default=None, gt=0)
    where: str | None = None
    strip: tuple[str, ...] = ()

    generate: bool = True
    topic_writer: str | None = None
    shares: Shares | None = None
    link: tuple[Literal["topic", "url"], ...] = ()

    @property
    def family_name(self) -> str:
        return self.family or self.name

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.dataset, self.builtin, self.reader)) != 1:
            raise ValueError("set exactly one of path, dataset, builtin and reader")
        return self
