"""The state of an unfinished run, kept beside its output folder until the run ends."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

import torch
from torch import Tensor, nn

from corpus.errors import InputError
from corpus.files import replacing

FORMAT_VERSION: Final = 1


@dataclass
class State:
    step: int = 0
    #: The dev results so far, and the weights at the best of them.
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)
    seconds: float = 0.0
    examples: int = 0


def trainable_weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: p.detach().cpu().clone() for name, p in network.named_parameters() if p.requires_grad}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    #: Names the release, models and settings. A checkpoint of any other run is never resumed.
    run: str

    @classmethod
    def beside(cls, out: Path, run: str) -> "Checkpoint":
        return cls(out.resolve().with_name(f"{out.resolve().name}.checkpoint"), run)

    def save(self, state: State, network: nn.Module, optimizer: Any) -> None:
        content = {"format_version": FORMAT_VERSION, "run": self.run, "state": vars(state)}
        content |= {"weights": trainable_weights(network), "optimizer": optimizer.state_dict()}
        with replacing(self.path) as partial:
            torch.save(content, partial)

    def restore(self, network: nn.Module, optimizer: Any) -> State:
        """Load the checkpoint into `network` and `optimizer`; without one, the state of a new run."""
        if not self.path.exists():
            return State()
        content = torch.load(self.path, map_location="cpu", weights_only=True)
        if (content["format_version"], content["run"]) != (FORMAT_VERSION, self.run):
            raise InputError(
                f"{self.path} is from a run with another release, model or settings. "
                "Repeat that run's command to resume it, or remove the file to start anew."
            )
        network.load_state_dict(content["weights"], strict=False)
        optimizer.load_state_dict(content["optimizer"])
        return State(**content["state"])
