import numpy as np
import onnxruntime
import pytest
import torch

from corpus.models.exports.graphs import trace_module
from corpus.models.exports.integer_products import use_integer_products

IDS = torch.arange(18).reshape(2, 9)


class Layers(torch.nn.Module):
    """One channel of its states is 300 times the size of the others, and its head is wide."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.states = torch.nn.Embedding(18, 64)
        self.body = torch.nn.Linear(64, 128, bias=False)
        self.states.weight.data[:, 0] *= 300
        self.body.weight.data[:, 0] /= 300
        self.head = torch.nn.Module()
        self.head.dense = torch.nn.Buffer(torch.randn(128, 64))

    def forward(self, ids):
        return self.body(self.states(ids)).relu() @ self.head.dense


@pytest.fixture(scope="module")
def model():
    model = trace_module(Layers().eval(), {"ids": IDS}, ["result"])
    use_integer_products(model, {"ids": IDS.numpy()})
    return model


def test_a_head_is_not_rounded_however_many_kinds_of_text_it_has(model):
    products = [node.op_type for node in model.graph.node if "MatMul" in node.op_type]
    assert products == ["DynamicQuantizeMatMul", "MatMul"]


def test_one_huge_channel_does_not_round_the_others_away(model):
    (found,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"ids": IDS.numpy()})
    expected = Layers()(IDS).detach().numpy()
    assert np.abs(found - expected).mean() < 0.03 * np.abs(expected).mean()
