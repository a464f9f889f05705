import numpy as np
import onnxruntime
import torch

from corpus.models.exports.graphs import trace_module
from corpus.models.exports.integer_products import use_integer_products


class Layers(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.body = torch.nn.Linear(64, 128, bias=False)
        self.head = torch.nn.Module()
        self.head.dense = torch.nn.Buffer(torch.randn(128, 64))

    def forward(self, states):
        return self.body(states) @ self.head.dense


def in_integers(module, states):
    graph = trace_module(module.eval(), {"states": states}, ["result"])
    use_integer_products(graph, {"states": states.numpy()})
    return graph


def test_a_head_is_not_rounded_however_many_kinds_of_text_it_has():
    graph = in_integers(Layers(), torch.randn(2, 9, 64)).graph
    assert [node.op_type for node in graph.node if "MatMul" in node.op_type] == [
        "DynamicQuantizeMatMul",
        "MatMul",
    ]


def test_one_huge_channel_does_not_round_the_others_away():
    module = Layers()
    module.body.weight.data[:, 0] /= 300
    states = torch.randn(2, 9, 64)
    states[..., 0] *= 300
    session = onnxruntime.InferenceSession(in_integers(module, states).SerializeToString())
    (found,) = session.run(None, {"states": states.numpy()})
    expected = module(states).detach().numpy()
    assert np.abs(found - expected).mean() < 0.03 * np.abs(expected).mean()
