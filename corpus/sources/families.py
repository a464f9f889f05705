"""Model names as families."""

import re
from fnmatch import fnmatchcase

from corpus.recipe import Recipe

#: Each pattern is looked for at the start of a word. A tuned model belongs with its base.
_KNOWN = {
    "deepseek": "deepseek",
    "llama": r"(?:code|tiny|open|meta)?llama|vicuna|alpaca|koala|guanaco|tulu|^(?:7|13|30|65)b$",
    "qwen": "qwen|qwq",
    "mistral": "mistral|mixtral|ministral|magistral|codestral|pixtral|zephyr",
    "claude": "claude|anthropic|(?:opus|sonnet|haiku)(?![-_ ]mt)",
    "gemma": "gemma",
    "gemini": "gemini|bard$",
    "palm": "palm|bison",
    "pythia": "pythia|dolly",
    "gpt-neo": "gpt[-_ ]?(?:neo|j)",
    "gpt": r"(?:chat|instruct|distil)?gpt(?!zero|inf)|davinci|curie|babbage|text[-_]ada|openai"
    r"|^o[134](?![a-z0-9])",
    "t5": r"(?:flan|m|by)?t5|t0(?:pp?)?(?![a-z])|dipper|flan[-_]?ul2",
    "bart": "m?bart",
    "pegasus": "pegasus",
    "marian": "marian|opus[-_ ]mt",
    "nllb": "nllb",
    "cohere": r"cohere|command(?![a-z])|aya(?![a-z])",
    "bloom": "bloom",
    "glm": "(?:chat)?glm",
    "opt": "opt(?![a-z])",
    "phi": "phi(?![a-z])",
    "mpt": "mpt(?![a-z])",
    **{name: name for name in ("falcon", "smollm", "olmo", "grok", "kimi", "granite", "jais", "typhoon")},
}
_PATTERNS = {family: re.compile(rf"(?<![a-z])(?:{pattern})") for family, pattern in _KNOWN.items()}


def generator_family(name: str, recipe: Recipe) -> str:
    """By `[families]`, else as a known model, else the first word of the name."""
    word = re.match(r"[^\W\d_]{2,}", _base(name))
    return _by_pattern(name, recipe) or _as_model(name, recipe) or (word[0] if word else name.lower())


def rewriter_family(name: str, recipe: Recipe) -> str:
    """By `[families]`, else a held-out family that the name suggests, else the name itself."""
    held_out = (family for family in recipe.splits.hold_out.rewriters if _suggests(name, family))
    return _by_pattern(name, recipe) or next(held_out, name.lower())


def rewriter_model_family(name: str, recipe: Recipe, is_generator: bool) -> str | None:
    """None where nothing says that the rewriter is a model."""
    listed = _by_pattern(name, recipe)
    model = _as_model(name, recipe)
    if listed in recipe.splits.hold_out.generators:
        return listed
    if model in recipe.splits.hold_out.generators and not is_generator:
        return model  # the pattern may be meant to gather rewriters, and must not hide a held-out model
    if listed in recipe.splits.hold_out.rewriters and not is_generator:
        return model
    return generator_family(name, recipe) if model or is_generator else None


def _by_pattern(name: str, recipe: Recipe) -> str | None:
    spellings = (name.lower(), _base(name))
    for family, patterns in recipe.families.items():
        if any(
            fnmatchcase(spelling, pattern.lower())
            for pattern in (*patterns, family)
            for spelling in spellings
        ):
            return family
    return None


def _as_model(name: str, recipe: Recipe) -> str | None:
    """Of all the families that a name suggests, a held-out one wins."""
    own = [model.family for model in recipe.models if model.family and _base(model.model) == _base(name)]
    held_out = [
        family for family in recipe.splits.hold_out.generators if family in own or _suggests(name, family)
    ]
    return next(iter(held_out + own + known_families(name)), None)


def _suggests(name: str, family: str) -> bool:
    as_word = rf"(?<![a-z]){re.escape(family.lower())}(?![a-z])"
    return bool(re.search(as_word, name.lower())) or family.lower() in known_families(name)


def known_families(name: str) -> list[str]:
    """The well-known model families that a name suggests."""
    return [family for family, pattern in _PATTERNS.items() if pattern.search(_base(name))]


def _base(name: str) -> str:
    return name.lower().rpartition("/")[2]


def model_family(name: str, recipe: Recipe) -> str:
    """The family of the recipe's model of this name."""
    model = recipe.model(name)
    return model.family or generator_family(model.model, recipe)
