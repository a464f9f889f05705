"""The settings of a training run, and the presets."""

from pathlib import Path
from typing import Any, Final, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from corpus.errors import InputError
from corpus.files import read_toml
from corpus.models.detectors.manifest import Head
from corpus.recipe.loading import validate
from corpus.recipe.section import Name, Section, Share
from corpus.schema import MAX_HUMAN_EDIT_RATIO

PRESETS: Final = Path(__file__).parent / "presets"
DEFAULT_PRESET: Final = "frozen"
#: As a probe's `base`, the model that suits the release's languages.
AUTOMATIC: Final = "auto"


class Cohort(Section):
    """The rows for which the SQL condition `where` holds. A row is in the first cohort that takes it."""

    name: Name
    where: Name
    weight: float = Field(ge=0, allow_inf_nan=False)


class Lora(Section):
    rank: PositiveInt = 16
    alpha: PositiveInt = 32
    dropout: Share = 0.1
    #: Every linear layer, or only the projections to queries, keys and values.
    targets: Literal["all", "attention"] = "all"


class Distillation(Section):
    #: The teacher's share of the loss. The hard labels always keep the rest.
    weight: float = Field(default=0.5, gt=0, lt=1)
    temperature: PositiveFloat = 2.0
    cache: str | None = None


class Losses(Section):
    consistency: NonNegativeFloat = 0.0
    ranking: NonNegativeFloat = 0.0
    sentence_pairs: NonNegativeFloat = 0.3
    margin: NonNegativeFloat = 1.0


class Probe(Section):
    """The settings under `tune = "none"`. What is None suits the base model and the device."""

    minutes: PositiveFloat = 30
    #: How many rows of train the base model reads, however long that takes.
    rows: PositiveInt | None = None
    layers: tuple[PositiveInt, ...] = ()
    window_tokens: int | None = Field(default=None, ge=16)
    max_windows: PositiveInt | None = None
    #: The tokens to prune the tokenizer to, so that the export fits.
    vocabulary: PositiveInt | None = None


_PROBE_KEYS: Final = {
    *("base", "revision", "teacher", "seed", "max_edit_ratio", "cohorts"),
    *("tune", "probe", "distillation", "dev_limit", "precision"),
}


class Config(Section):
    model_config = ConfigDict(allow_inf_nan=False)

    base: Name
    revision: str | None = None
    ai_label: str | None = None
    teacher: str | None = None
    seed: int = Field(default=0, ge=0)

    labels: Literal["origin", "any_ai", "ternary"] = "origin"
    max_edit_ratio: Share = MAX_HUMAN_EDIT_RATIO
    sampling: Literal["groups", "texts"] = "groups"
    cohorts: tuple[Cohort, ...] = ()

    head: Head = "classifier"
    max_tokens: int = Field(default=512, ge=16, le=512)
    keep_layers: PositiveInt | None = None
    tune: Literal["all", "last", "lora", "none"] = "all"
    probe: Probe = Probe()
    last_layers: PositiveInt = 4
    tune_embeddings: bool = False
    lora: Lora = Lora()
    attention_dropout: Share = 0.0

    epochs: PositiveFloat = 3
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt = 16
    micro_batch: PositiveInt = 16
    learning_rate: PositiveFloat = 5e-5
    head_learning_rate: PositiveFloat | None = None
    warmup: Share = 0.06
    weight_decay: NonNegativeFloat = 0.01
    clipping: PositiveFloat = 1.0
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    losses: Losses = Losses()
    distillation: Distillation = Distillation()

    evaluations: PositiveInt = 3
    dev_limit: int = Field(default=2000, ge=2)
    checkpoint_steps: PositiveInt = 200

    @property
    def kind(self) -> str:
        """The kind of detector that these settings train."""
        if self.base == "tfidf":
            return "tfidf"
        return "probe" if self.tune == "none" else "encoder"

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.head == "sentence" and self.labels != "any_ai":
            raise ValueError('head = "sentence" marks whatever a machine changed. Set labels = "any_ai"')
        needs_windows = self.teacher or self.losses.consistency or self.losses.ranking
        if self.kind == "probe" and (unused := sorted(self.model_fields_set - _PROBE_KEYS)):
            raise ValueError(
                f"{', '.join(unused)} is for tuning an encoder. Name one with --base, or remove it"
            )
        if self.base == AUTOMATIC and self.kind != "probe":
            raise ValueError("there is no model to tune. Pass --base MODEL or --preset NAME")
        if self.kind != "probe" and "probe" in self.model_fields_set:
            raise ValueError("a time limit and [probe] are for a frozen model. Pass --preset frozen")
        if needs_windows and (self.head == "sentence" or self.kind == "tfidf"):
            raise ValueError("a teacher, consistency and ranking need a whole-text encoder. Remove them")
        if self.teacher is None and "distillation" in self.model_fields_set:
            raise ValueError("[distillation] needs a teacher. Pass --teacher with a trained detector")
        return self


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_config(file: str | Path | None = None, preset: str | None = None, **overrides: Any) -> Config:
    """A preset's settings, under those of a TOML file, under the `overrides` that are not None.

    Where none of them names a `base`, the default preset lies under them all.
    """
    if preset is not None and preset not in preset_names():
        raise InputError(f'There is no preset "{preset}". Use one of: {", ".join(preset_names())}.')
    layers = [read_toml(Path(path)) for path in (preset and PRESETS / f"{preset}.toml", file) if path]
    layers.append({key: value for key, value in overrides.items() if value is not None})
    if not any("base" in layer for layer in layers):
        layers.insert(0, read_toml(PRESETS / f"{DEFAULT_PRESET}.toml"))
    settings: dict[str, Any] = {}
    for layer in layers:
        if "base" in settings and layer.get("base", settings["base"]) != settings["base"]:
            # These describe one base model, and would be wrong for another.
            settings = {key: settings[key] for key in settings.keys() - {"revision", "ai_label"}}
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(settings.get(key), dict)
            settings[key] = settings[key] | value if both else value
    return validate(Config, settings, Path(file).name if file else "settings")
