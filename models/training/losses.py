"""The terms of the training loss."""

import math

import torch
from torch import Tensor
from torch.nn import functional

HARDEST_SHARE = 0.25


def log_odds(logits: Tensor) -> Tensor:
    return logits[:, -1] - logits[:, :-1].logsumexp(1)


def hard_labels(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    return (functional.cross_entropy(logits, labels, reduction="none") * weights).mean()


def distillation(logits: Tensor, teacher: Tensor, weights: Tensor, temperature: float) -> Tensor:
    """Scaled by the temperature's square, so that its gradients keep the size of the hard labels'."""
    student = (logits / temperature).log_softmax(1)
    teacher = (teacher / temperature).log_softmax(1)
    divergence = functional.kl_div(student, teacher, reduction="none", log_target=True).sum(1)
    return (divergence * weights).mean() * temperature**2


def consistency(logits: Tensor, rewrites: Tensor) -> Tensor:
    """The symmetric divergence between the predictions for texts and for their rewrites, summed."""
    first = logits.log_softmax(1)
    second = rewrites.log_softmax(1)
    return ((first.exp() - second.exp()) * (first - second)).sum() / 2


def outranking(higher: Tensor, lower: Tensor, margin: float) -> Tensor:
    """The mean amount by which `higher` fails to pass `lower` by the margin; 0 if there are no pairs."""
    shortfalls = functional.relu(margin - higher + lower)
    return shortfalls.sum() / max(shortfalls.numel(), 1)


def ranking(logits: Tensor, labels: Tensor, margin: float) -> Tensor:
    """Every AI text against the batch's most AI-like humans, since those set the threshold."""
    scores = log_odds(logits)
    humans = scores[labels == 0]
    hardest = torch.topk(humans, math.ceil(len(humans) * HARDEST_SHARE)).values
    return outranking(scores[labels == logits.shape[1] - 1, None], hardest, margin)
