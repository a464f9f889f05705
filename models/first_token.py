"""Sparing a classifier's last layer its work on tokens that the head never sees. No logit changes."""

from functools import partial
from typing import Any, Final

from torch import Tensor, nn
from torch.nn import functional

#: Their heads read the first token alone, and their layers are laid out as BERT's.
ARCHITECTURES: Final = {"bert", "roberta", "xlm-roberta"}


def narrow(layer: Any) -> None:
    """Make `layer` return the first token only. Keys and values are then all it computes for the others."""
    layer.attention.self.forward = partial(_attend, layer.attention.self)
    layer.attention.output.register_forward_pre_hook(_first_token)


def _attend(
    attention: Any, states: Tensor, attention_mask: Tensor | None = None, **_: Any
) -> tuple[Tensor, None]:
    def heads(projected: Tensor) -> Tensor:
        return projected.view(*projected.shape[:2], attention.num_attention_heads, -1).transpose(1, 2)

    attended = functional.scaled_dot_product_attention(
        heads(attention.query(states[:, :1])),
        heads(attention.key(states)),
        heads(attention.value(states)),
        None if attention_mask is None else attention_mask[:, :, :1],
        dropout_p=attention.dropout.p if attention.training else 0.0,
    )
    return attended.transpose(1, 2).flatten(2), None


def _first_token(_: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(state[:, :1] for state in states)
