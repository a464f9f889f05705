"""Sampling with each request's own seed, settings and cap, which `generate` has only for a whole batch."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from corpus.records import Request


class Sampler:
    """A logits processor that draws each row's token and leaves greedy decoding no other choice."""

    def __init__(
        self, prompts: Sequence[tuple[Request, list[int]]], caps: Sequence[int], ends: set[int]
    ) -> None:
        self.written: list[list[int]] = [[] for _ in prompts]
        self._prompts = prompts
        self._caps = caps
        self._ends = ends
        self._random = [np.random.default_rng(request.seed) for request, _ in prompts]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        logits = scores.float().cpu().numpy()
        forced = torch.full_like(scores, -torch.inf)
        for row, tokens in enumerate(self.written):
            if len(tokens) == self._caps[row] or (tokens and tokens[-1] in self._ends):
                forced[row, min(self._ends)] = 0
            else:
                tokens.append(self._draw(row, self._penalised(row, logits[row])))
                forced[row, tokens[-1]] = 0
        return forced

    def _penalised(self, row: int, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        request, prompt = self._prompts[row]
        if (penalty := request.sampling["repetition_penalty"]) != 1:
            seen = prompt + self.written[row]
            logits[seen] = np.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
        tokens, counts = np.unique(np.array(self.written[row], int), return_counts=True)
        logits[tokens] -= (
            request.sampling["presence_penalty"] + request.sampling["frequency_penalty"] * counts
        )
        return logits

    def _draw(self, row: int, logits: NDArray[np.float32]) -> int:
        settings = self._prompts[row][0].sampling
        if settings["temperature"] == 0:
            return int(logits.argmax())
        weights = np.exp((logits - logits.max()) / settings["temperature"])
        floor = settings["min_p"]
        if 0 < (top_k := int(settings["top_k"])) < len(weights):
            floor = max(floor, np.partition(weights, -top_k)[-top_k])
        if floor:
            weights[weights < floor] = 0
        totals = np.cumsum(weights, dtype=np.float64)
        # Drawing until a token lies inside the nucleus is top-p sampling, without sorting the vocabulary.
        while True:
            token = int(np.searchsorted(totals, self._random[row].random() * totals[-1], "right"))
            if weights @ (weights > weights[token]) < settings["top_p"] * totals[-1]:
                return token
