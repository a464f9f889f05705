"""What every table of a recipe has in common."""

import unicodedata
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

_SECRETS = {"api_key", "token", "hf_token", "use_auth_token", "password", "storage_options", "extra_headers"}


def _without_secrets(options: dict[str, Any]) -> dict[str, Any]:
    for key in options.keys() & _SECRETS:
        raise ValueError(
            f'the recipe is published with each release: remove "{key}", '
            "and use an environment variable (HF_TOKEN, or a model's api_key_env)"
        )
    return options


Options = Annotated[dict[str, Any], AfterValidator(_without_secrets)]
Name = Annotated[str, Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=1)]
T = TypeVar("T")
#: A list, or a single value that stands for a list of one.
OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @field_validator("name", "family", check_fields=False)
    @classmethod
    def _composed(cls, name: str | None) -> str | None:
        """Names go into ids, so an accent has to be the same however it was typed."""
        return name and unicodedata.normalize("NFC", name)


class Shares(Section):
    """The part of the rows that each split should get. A split that is not named gets none."""

    train: Share = 0.0
    dev: Share = 0.0
    calibration: Share = 0.0
    test: Share = 0.0

    def as_tuple(self) -> tuple[float, float, float, float]:
        return (self.train, self.dev, self.calibration, self.test)

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        total = sum(self.as_tuple())
        if abs(total - 1) > 1e-6:
            raise ValueError(
                f"the shares add up to {total:g} (train {self.train:g}, dev {self.dev:g}, "
                f"calibration {self.calibration:g}, test {self.test:g}). Make them add up to 1"
            )
        return self
