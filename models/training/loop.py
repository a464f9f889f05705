"""The training loop, and the checkpoint that it resumes from. accelerate supplies the devices."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Final, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor, nn

from corpus.errors import CheckError, InputError
from corpus.files import replacing
from corpus.models.detectors.detector import Detector, EncoderDetector, class_names
from corpus.models.detectors.network import Network, best_device
from corpus.models.detectors.windows import Windower
from corpus.models.training.config import Config
from corpus.models.training.examples import Draw, best_result, dev_result
from corpus.models.training.network_setup import head_parameters
from corpus.models.training.precision import uses_bf16
from corpus.progress import Progress
from corpus.records import digest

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


class Task(Protocol):
    #: The number of draws in an epoch.
    size: int
    windower: Windower

    def draw(self, epoch: int, count: int) -> list[Draw]: ...

    def loss(self, network: Network, draws: Sequence[Draw]) -> Tensor:
        """The mean loss of the draws."""
        ...

    def judge(self, detector: Detector, share: slice) -> tuple[Any, Any]:
        """For a share of the dev sample, which items are AI, and their scores."""
        ...


def start_accelerator() -> Any:
    # Its precision is fixed for the life of the process, so each run does its own autocasting.
    return Accelerator(mixed_precision="no", cpu=best_device().type == "cpu")


def count_steps(task: Task, config: Config) -> int:
    steps = math.ceil(config.epochs * math.ceil(task.size / config.batch_size))
    return min(steps, config.max_steps or steps)


def batches(task: Task, config: Config) -> Iterator[list[Draw]]:
    """Every step's draws. They depend on the seed alone, whatever the number of devices or restarts."""
    left = count_steps(task, config)
    epoch = 0
    while left:
        draws = task.draw(epoch, min(task.size, left * config.batch_size))
        for start in range(0, len(draws), config.batch_size):
            yield draws[start : start + config.batch_size]
            left -= 1
        epoch += 1


class _Objective(nn.Module):
    """Several passes as one forward call, since DistributedDataParallel allows one before a backward."""

    def __init__(self, network: Network, task: Task) -> None:
        super().__init__()
        self.network = network
        self.task = task

    def forward(self, draws: Sequence[Draw]) -> Tensor:
        return self.task.loss(self.network, draws)


class Loop:
    def __init__(self, network: Network, task: Task, config: Config, accelerator: Any) -> None:
        self.network = network
        self.task = task
        self.config = config
        self.accelerator = accelerator
        self.steps = count_steps(task, config)
        self.bf16 = uses_bf16(config, accelerator.device.type)
        network.to(accelerator.device)
        optimizer = torch.optim.AdamW(_parameter_groups(network, config), fused=True)
        self.objective, self.optimizer = accelerator.prepare(_Objective(network, task), optimizer)

    def run(self, checkpoint: Checkpoint, progress: Progress) -> State:
        """Train to the last step, and leave the network with the weights that did best on dev."""
        state = checkpoint.restore(self.network, self.optimizer)
        progress.stage("Training", self.steps)
        count = self.config.evaluations
        judged = {math.ceil(self.steps * part / count) for part in range(1, count + 1)}
        for draws in islice(batches(self.task, self.config), state.step, None):
            started = time.perf_counter()
            self.step(state.step, draws)
            state.step = state.step + 1
            state.examples = state.examples + len(draws)
            state.seconds += time.perf_counter() - started
            if state.step in judged:
                self._select(state)
            due = state.step % self.config.checkpoint_steps == 0 and state.step < self.steps
            if due and self.accelerator.is_main_process:
                checkpoint.save(state, self.network, self.optimizer)
            progress.update(state.step)
        self.network.load_state_dict(state.best, strict=False)
        return state

    def step(self, step: int, draws: list[Draw]) -> None:
        rank = self.accelerator.process_index
        processes = self.accelerator.num_processes
        # Seeded anew at each step, so that a resumed run drops out the same units.
        torch.manual_seed(int(digest(self.config.seed, step, rank)[:15], 16))
        self.objective.train()
        mine = draws[rank::processes]
        size = self.config.micro_batch
        # A process that a short batch leaves with nothing must still take part in the exchange.
        parts = [mine[start : start + size] for start in range(0, len(mine), size)] or [draws[:1]]
        for part in parts:
            share = len(part) * processes / len(draws) if mine else 0.0
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(self.objective):
                with self._autocast():
                    loss = self.objective(part)
                self.accelerator.backward(loss * share)
        self._update(step)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.accelerator.device.type, torch.bfloat16, enabled=self.bf16)

    def _update(self, step: int) -> None:
        if not self.accelerator.clip_grad_norm_(self.network.parameters(), self.config.clipping).isfinite():
            raise CheckError(f"Training diverged at step {step + 1}. Lower learning_rate.")
        rise = math.ceil(self.steps * self.config.warmup)
        factor = (step + 1) / rise if step < rise else (self.steps - step) / (self.steps - rise)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * factor
        self.optimizer.step()
        self.optimizer.zero_grad()

    def judge(self) -> dict[str, float]:
        self.network.eval()
        detector = EncoderDetector(
            "", "", class_names(self.config.labels), self.task.windower, self.network.infer
        )
        share = slice(self.accelerator.process_index, None, self.accelerator.num_processes)
        with self._autocast():
            shares = gather_object([self.task.judge(detector, share)])
        is_ai, scores = (np.concatenate(column) for column in zip(*shares, strict=True))
        if len(set(is_ai[np.isfinite(scores)])) < 2:
            raise CheckError(
                "Dev gave scores for one class or none. Raise dev_limit, or lower learning_rate."
            )
        return dev_result(is_ai, scores)

    def _select(self, state: State) -> None:
        state.history.append({"step": state.step, **self.judge()})
        if best_result(state.history) is state.history[-1]:
            state.best = trainable_weights(self.network)


def _parameter_groups(network: Network, config: Config) -> list[dict[str, Any]]:
    """Biases and norms do not decay, and the head may have its own learning rate."""
    head = {id(parameter) for parameter in head_parameters(network)}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            rate = (id(parameter) in head and config.head_learning_rate) or config.learning_rate
            groups.setdefault((rate, config.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    return [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
