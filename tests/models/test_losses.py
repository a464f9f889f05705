import math

import pytest
import torch

from corpus.models.training import losses
from corpus.models.training.sentence_task import sentence_pairs


def logits(*scores):
    return torch.tensor([[0.0, score] for score in scores])


def test_ranking_counts_only_the_hardest_humans():
    labels = torch.tensor([0, 0, 0, 0, 1, 1])
    assert losses.ranking(logits(2, 1.9, -5, -5, 2.5, 9), labels, margin=1) == pytest.approx(0.25)


@pytest.mark.parametrize("label", [0, 1])
def test_a_batch_of_one_class_has_nothing_to_rank(label):
    assert losses.ranking(logits(1, 2), torch.tensor([label, label]), margin=1) == 0


def test_consistency_is_symmetric_and_zero_on_agreement():
    assert losses.consistency(logits(2), logits(2)) == 0
    expected = 0.25 * math.log(3) / 2
    assert losses.consistency(logits(0), logits(math.log(3))) == pytest.approx(expected)
    assert losses.consistency(logits(math.log(3)), logits(0)) == pytest.approx(expected)


def test_distillation_is_the_softened_divergence_from_the_teacher():
    found = losses.distillation(logits(0), logits(2 * math.log(3)), torch.ones(1), temperature=2)
    assert found == pytest.approx(4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5)))


def test_an_edited_sentence_is_paired_with_its_own_human_versions():
    labels, origins = torch.tensor([0, 0, 1, 0, 1, 0]), torch.tensor([0, 1, 0, 1, -1, -1])
    assert sentence_pairs(labels, origins).nonzero().tolist() == [[2, 0]]
