"""The named styles of asking for a draft, and drawing one for an original."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from corpus.errors import InputError
from corpus.files import read_toml
from corpus.generators.prompts import (
    OwnPrompts,
    Prompt,
    built_in,
    built_in_choices,
    for_language,
    genre_of,
    style_of,
)
from corpus.recipe import Generator, Recipe
from corpus.records import Row

#: The share of the drafts in `test` that the held-out styles get together.
HELD_OUT_SHARE = 1 / 3


@cache
def _bank() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("styles.toml"))


def known_styles(recipe: Recipe) -> set[str]:
    """The styles that a recipe can name: the built-in ones, and those of its generators' own prompts."""
    return {*_bank(), *(style_of(entry) for step in recipe.generators for entry in step.prompts)}


class DraftPrompts:
    """The prompts that one generator draws from."""

    def __init__(self, step: Generator, recipe: Recipe) -> None:
        self._step = step
        self._held_out = set(recipe.splits.hold_out.styles)
        self._is_base = recipe.model(step.model).kind == "base"
        self._uses_bank = step.method == "draft" and not self._is_base
        owner = f'generator "{step.name}"'
        fields = ["topic", "words", "genre", "language"]
        if step.method == "continuation":
            fields.insert(0, "opening")
        self._own = OwnPrompts(step, recipe, owner, fields)
        self._check(owner)

    def needs_topic(self, original: Row) -> bool:
        """Whether a prompt that this original can draw has `{topic}` in it."""
        own = self._own_choices(original)
        return not own or any("topic" in prompt.fields for prompt in own)

    def draw(self, original: Row, random: Random) -> Prompt:
        """A prompt for this original. Held-out styles are drawn in `test` only."""
        weights = self._weights(original)
        held_out = {prompt: weight for prompt, weight in weights.items() if prompt.style in self._held_out}
        others = {prompt: weight for prompt, weight in weights.items() if prompt not in held_out}
        # Drawn in every case, so that a new holdout changes as few of the other draws as it can.
        is_their_turn = random.random() < HELD_OUT_SHARE
        pool = held_out if held_out and (is_their_turn or not others) else others
        (prompt,) = random.choices(list(pool), list(pool.values()))
        if self._step.system:
            return replace(prompt, system=random.choice(self._step.system))
        return prompt

    def _is_allowed(self, style: str | None, original: Row) -> bool:
        return original["split"] == "test" or style not in self._held_out

    def _own_choices(self, original: Row) -> list[Prompt]:
        """The step's own templates for this original. If it names styles too, those join them."""
        found = [prompt for prompt in self._own.choices(original) if self._is_allowed(prompt.style, original)]
        if found and self._step.styles:
            found += self._bank_weights(original)
        return found

    def _weights(self, original: Row) -> Mapping[Prompt, float]:
        if own := self._own_choices(original):
            return dict.fromkeys(own, 1)
        if self._uses_bank:
            return self._bank_weights(original)
        table = built_in()["base"] if self._is_base else built_in()
        style = "completion" if self._is_base else "continuation"
        choices = built_in_choices(table[self._step.method], original["language"])
        return {replace(prompt, style=style): 1 for prompt in choices}

    def _bank_weights(self, original: Row) -> dict[Prompt, float]:
        names = [name for name in self._step.styles if self._is_allowed(name, original)]
        if not names:
            genre = genre_of(original["domain"])
            allowed = [name for name in _bank() if self._is_allowed(name, original)]
            names = [name for name in allowed if genre in _bank()[name].get("genres", [genre])] or allowed
        weights: dict[Prompt, float] = {}
        for name in names:
            weights |= _style_weights(name, original["language"])
        return weights

    def _check(self, owner: str) -> None:
        step = self._step
        if unknown := set(step.styles) - _bank().keys():
            raise InputError(
                f'styles in {owner} names "{min(unknown)}", which is no built-in style. '
                f"Use: {', '.join(_bank())}."
            )
        if step.styles and not self._uses_bank:
            raise InputError(f"styles in {owner}: only a chat model's drafts have them. Remove the key.")
        named = {*step.styles, *map(style_of, step.prompts)}
        if (named and self._held_out >= named) or self._held_out >= _bank().keys():
            raise InputError(
                f"hold_out.styles leaves {owner} no style to use outside test. "
                'Add one to it, such as styles = ["plain"], and do not hold that one out.'
            )


@cache
def _style_weights(name: str, language: str) -> dict[Prompt, float]:
    """Each prompt of a built-in style, with its part of the style's weight."""
    style = _bank()[name]
    lead = built_in()["code_switching"] if language == "th-en" else ""
    prompts = [
        Prompt(lead + template, system=system, style=name)
        for template in for_language(style, language)
        for system in for_language(style.get("system", {}), language) or [None]
    ]
    return dict.fromkeys(prompts, style["weight"] / len(prompts))
