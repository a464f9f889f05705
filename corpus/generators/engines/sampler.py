"""Drawing each row's next token by its own settings and seed, on the device that holds the scores."""

from collections.abc import Sequence

import numpy as np
import torch

from corpus.records import Request

#: Rows are drawn in blocks of this many on a CPU, where a block that fits the cache is faster.
_CPU_ROWS = 4


class Sampler:
    """A logits processor that draws each row's token and leaves greedy decoding no other choice.

    Only the drawn tokens leave the device. A row's draws depend on its seed, and not on the rows beside it.
    """

    def __init__(
        self, prompts: Sequence[tuple[Request, list[int]]], caps: Sequence[int], ends: set[int]
    ) -> None:
        self.written: list[list[int]] = [[] for _ in prompts]
        self._prompts = prompts
        self._caps = caps
        self._ends = ends
        self._random = [np.random.default_rng(request.seed) for request, _ in prompts]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rows = [row for row in range(len(self.written)) if not self._has_ended(row)]
        chosen = [min(self._ends)] * len(self.written)
        size = _CPU_ROWS if scores.device.type == "cpu" else len(self.written)
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            logits = scores.index_select(0, torch.tensor(block, device=scores.device)).float()
            self._penalise(block, logits)
            for row, token in zip(block, self._draw(block, logits), strict=True):
                self.written[row].append(token)
                chosen[row] = token
        forced = torch.full_like(scores, -torch.inf)
        return forced.scatter_(1, torch.tensor(chosen, device=scores.device)[:, None], 0)

    def _has_ended(self, row: int) -> bool:
        tokens = self.written[row]
        return len(tokens) == self._caps[row] or (bool(tokens) and tokens[-1] in self._ends)

    def _penalise(self, rows: list[int], logits: torch.Tensor) -> None:
        for row, line in zip(rows, logits, strict=True):
            request, prompt = self._prompts[row]
            settings = request.sampling
            if (penalty := settings["repetition_penalty"]) != 1:
                seen = torch.tensor(prompt + self.written[row], dtype=torch.long, device=line.device)
                line[seen] = torch.where(line[seen] > 0, line[seen] / penalty, line[seen] * penalty)
            if self.written[row] and (settings["presence_penalty"] or settings["frequency_penalty"]):
                tokens, counts = np.unique(self.written[row], return_counts=True)
                penalties = settings["presence_penalty"] + settings["frequency_penalty"] * counts
                line[torch.tensor(tokens, device=line.device)] -= line.new_tensor(penalties)

    def _weights(self, rows: list[int], logits: torch.Tensor) -> torch.Tensor:
        """Each token's chance over that of the likeliest, and 0 for those that top-k or min-p rule out."""
        settings = [self._prompts[row][0].sampling for row in rows]
        temperatures = logits.new_tensor([[one["temperature"] or 1] for one in settings])
        weights = logits.sub_(logits.amax(1, keepdim=True)).div_(temperatures).exp_()
        for one, line in zip(settings, weights, strict=True):
            if 0 < (top_k := int(one["top_k"])) < len(line):
                line.masked_fill_(line < line.topk(top_k).values[-1], 0)
            if one["min_p"]:
                line.masked_fill_(line < one["min_p"], 0)
        return weights

    def _draw(self, rows: list[int], logits: torch.Tensor) -> list[int]:
        settings = [self._prompts[row][0].sampling for row in rows]
        greedy = [place for place, one in enumerate(settings) if one["temperature"] == 0]
        drawn = dict(zip(greedy, logits[greedy].argmax(1).tolist(), strict=True))
        weights = self._weights(rows, logits)
        totals = weights.cumsum(1)
        nucleus = weights.new_tensor([one["top_p"] for one in settings]) * totals[:, -1]
        # Drawing until a token lies inside the nucleus is top-p sampling, without sorting the vocabulary.
        while len(drawn) < len(rows):
            # Never 0, which would land on a token without any weight.
            shares = [
                [1 if place in drawn else 1 - self._random[row].random()] for place, row in enumerate(rows)
            ]
            tokens = torch.searchsorted(totals, totals.new_tensor(shares) * totals[:, -1:])
            tokens.clamp_(max=weights.shape[1] - 1)
            likelier = (weights - weights.gather(1, tokens)).sign_().relu_().mul_(weights).sum(1)
            # Written this way round, scores that are not numbers end the loop too.
            outside = likelier >= nucleus
            for place, (token, is_outside) in enumerate(
                zip(tokens[:, 0].tolist(), outside.tolist(), strict=True)
            ):
                if not is_outside:
                    drawn.setdefault(place, token)
        return [drawn[place] for place in range(len(rows))]
