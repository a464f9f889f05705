"""The `[[models]]` tables of a recipe."""

import re
from functools import cached_property
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from corpus.recipe.section import Name, OneOrMore, Options, Section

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


class Price(Section):
    """Dollars for a million tokens. Reasoning is paid for as output."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    #: For prompt tokens that the service had cached. Without it they cost the same as the others.
    cached_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    def of(self, prompt_tokens: float, completion_tokens: float, cached_tokens: float = 0) -> float:
        """The dollars for these tokens. The cached ones are a part of the prompt's."""
        total = prompt_tokens * self.input + completion_tokens * self.output
        if self.cached_input is not None:
            total -= cached_tokens * (self.input - self.cached_input)
        return total / 1e6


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
    #: Its share of the work where a plan picks among several generators or rewriters.
    weight: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    price: Price | None = None
    requests_per_minute: int | None = Field(default=None, gt=0)
    tokens_per_minute: int | None = Field(default=None, gt=0)
    #: Whether requests go through the service's Batch API.
    batch: bool = False
    reasoning_effort: Name | None = None
    #: Names that the service may answer under, beside the one that answered first.
    answers_as: OneOrMore[Name] = ()

    @cached_property
    def identity(self) -> list[Any]:
        """All about the model that affects a reply. Where and how fast it runs is left out."""
        settings = [self.options.get(key) for key in _DECISIVE_OPTIONS]
        if self.reasoning_effort:
            settings.append(self.reasoning_effort)
        return [self.model, self.revision, self.kind, settings]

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
        # Services' own pages often give the address of the route, which the client adds itself.
        return re.sub(r"/(chat/)?completions/?$", "", url.strip())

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
        if self.batch and (not self.url or ":" in self.engine):
            raise ValueError("batch is for a service's Batch API. Set url, or remove batch")
        return self
