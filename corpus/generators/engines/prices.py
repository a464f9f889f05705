"""What a model's tokens cost: by the recipe, or by the offline table of genai-prices."""

import re
from functools import cache

from corpus.recipe.model import Model, Price
from corpus.records import Request

#: What a request in a batch costs, as a share of the usual price.
BATCH_SHARE = 0.5
#: Nobody can host these, so whichever address serves one passes on its maker's price.
_CLOSED_MODELS = re.compile(r"gpt-(?!oss|neo|j|2)|o\d(-|$)|chatgpt|claude|gemini|grok", re.I)
#: The most tokens that a chat template adds to each message, and to a conversation.
_MESSAGE_FRAME = 8
_CONVERSATION_FRAME = 100
#: Few enough for the lowest tier, where a price depends on the prompt's length.
_SAMPLE_TOKENS = 1000


def price_of(model: Model) -> Price | None:
    """The price outside a batch, or None where it is unknown."""
    if model.price or not model.url:
        return model.price
    listed = _listed(model.model, model.url)
    if listed is None and _CLOSED_MODELS.match(model.model):
        return _listed(model.model, None)
    return listed


def most_prompt_tokens(request: Request) -> int:
    """A bound that holds for any tokenizer, since no token is shorter than a byte."""
    sizes = (len(message["content"].encode()) + _MESSAGE_FRAME for message in request.messages)
    return sum(sizes) + _CONVERSATION_FRAME


@cache
def _listed(name: str, url: str | None) -> Price | None:
    from genai_prices import Usage, calc_price

    def per_million(*kinds: str) -> float:
        usage = Usage(**dict.fromkeys(kinds, _SAMPLE_TOKENS))
        return float(calc_price(usage, name, provider_api_url=url).total_price * 1_000_000 / _SAMPLE_TOKENS)

    try:
        return Price(
            input=per_million("input_tokens"),
            output=per_million("output_tokens"),
            cached_input=per_million("input_tokens", "cache_read_tokens"),
        )
    except LookupError:
        return None


def in_dollars(amount: float) -> str:
    """An amount as it is printed: to the cent, or more finely where that would hide it."""
    if 0 < amount < 0.1:
        return f"${amount:.4f}"
    return f"${amount:,.2f}"
