"""The `[[models]]`, `[[generators]]`, `[[rewriters]]` and `[plan]` tables of a recipe."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from corpus.recipe.section import Name, Options, Section

ENGINES = ("auto", "vllm", "server", "transformers")
#: Engine options that change what a model writes. The others only change how fast.
_DECISIVE_OPTIONS = (
    "dtype",
    "quantization",
    "kv_cache_dtype",
    "tokenizer",
    "hf_overrides",
    "extra_body",
    "omit",
)
_KINDS = {"seq2seq": r"(\b|_|m|by)t5|bart|opus-mt|marian|pegasus", "base": r"gpt2|pythia|[-_](base|pt)$"}

T = TypeVar("T")
#: A list, or a single value that stands for a list of one.
OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]
Language = Literal["en", "th", "th-en"]


class Model(Section):
    name: Name
    model: Name
    family: str | None = None
    engine: str = "auto"
    revision: str | None = None
    kind: Literal["chat", "base", "seq2seq"] = "chat"
    options: Options = Field(default_factory=dict)
    url: str | None = None
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    concurrency: int = Field(default=64, gt=0)

    @cached_property
    def identity(self) -> list[Any]:
        """All about the model that affects a reply. Where and how fast it runs is left out."""
        return [self.model, self.revision, self.kind, [self.options.get(key) for key in _DECISIVE_OPTIONS]]

    @model_validator(mode="before")
    @classmethod
    def _kind_from_name(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = str(given.get("model")).lower().rstrip("/").rpartition("/")[2]
        return {"kind": next((kind for kind in _KINDS if re.search(_KINDS[kind], name)), "chat")} | given

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError('write a whole address, such as "http://127.0.0.1:8000/v1"')
        if parts.username or parts.password or parts.query:
            raise ValueError("the recipe is published with each release: move the key to api_key_env")
        return url

    @model_validator(mode="after")
    def _engine_fits(self) -> Self:
        if self.engine not in ENGINES and ":" not in self.engine:
            raise ValueError(f'engine is "{self.engine}". Use {", ".join(ENGINES)} or "file.py:Class"')
        if self.engine == "server" and not self.url:
            raise ValueError('a server needs an address, such as url = "http://127.0.0.1:8000/v1"')
        if self.url and self.engine in ("vllm", "transformers"):
            raise ValueError(f'{self.engine} runs the model here. Remove url, or set engine = "server"')
        if self.kind == "seq2seq" and self.engine == "vllm":
            raise ValueError('vLLM does not run seq2seq models. Set engine = "transformers"')
        return self


class Sampling(Section):
    """Decoding settings. Every field is sent and stored, so no model's own defaults apply."""

    temperature: float = Field(default=0.8, ge=0)
    top_p: float = Field(default=0.95, gt=0, le=1)
    top_k: int = Field(default=0, ge=0)
    min_p: float = Field(default=0.0, ge=0, le=1)
    repetition_penalty: float = Field(default=1.0, gt=0)
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0


class Step(Section):
    """What generators and rewriters share."""

    name: Name
    prompts: OneOrMore[str] = ()
    sampling: OneOrMore[Sampling] = ()
    sources: OneOrMore[str] = ()
    languages: OneOrMore[Language] = ()
    retries: int = Field(default=3, ge=0, le=20)


class Generator(Step):
    model: Name
    method: Literal["draft", "continuation"] = "draft"


class Rewriter(Step):
    method: Name
    retries: int = Field(default=5, ge=0, le=20)  # more than a draft's: a retry sends only a few sentences
    model: str | None = None
    family: str | None = None
    applies_to: OneOrMore[Literal["human", "raw_ai"]] = ("human", "raw_ai")
    after: str | None = None
    edit_ratio: tuple[float, float] | None = None
    scope: Literal["sentences", "text"] = "sentences"
    pivots: OneOrMore[str] = ()
    translators: OneOrMore[str] = ()
    options: Options = Field(default_factory=dict)

    @property
    def family_name(self) -> str:
        return self.family or self.method.rpartition(":")[2]

    @property
    def model_names(self) -> tuple[str, ...]:
        return self.translators or ((self.model,) if self.model else ())

    @field_validator("edit_ratio")
    @classmethod
    def _is_a_band(cls, band: tuple[float, float]) -> tuple[float, float]:
        if not 0 <= band[0] < band[1] <= 1:
            raise ValueError("write [low, high] with 0 <= low < high <= 1")
        return band


class Plan(Section):
    drafts_per_group: int | None = Field(default=None, gt=0)
    rewrites_per_parent: int | None = Field(default=None, gt=0)
    splits: OneOrMore[Literal["train", "dev", "calibration", "test"]] = ("train", "dev", "test")


class Ray(Section):
    """Present in a recipe, it spreads each local model over the workers of a Ray cluster."""

    address: str | None = None
    workers: int | None = Field(default=None, gt=0)
