"""The fast export: a graph whose large matrix products are done in integers, which a CPU does twice as fast."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from corpus.models.exports.graphs import is_large_matrix

RUNTIME_DOMAIN: Final = "com.microsoft"
#: Weights get 7 bits, since AVX2's integer product saturates on 8.
LARGEST_WEIGHT: Final = 63
#: How the names of a probe's own weights start. They cost no time, and their rounding would go straight into the score.
HEAD: Final = "head."
#: A narrower matrix is a classifier's head.
NARROWEST: Final = 32
_LAST_AXIS: Final = "integers.last_axis"
_TINY: Final = "integers.tiny"


def use_integer_products(model: onnx.ModelProto, sample: dict[str, Any]) -> None:
    """Replace each product with a large matrix by onnxruntime's, which rounds its input to 8 bits.

    `sample` is an input of the graph, from which the usual size of each channel is taken.
    """
    graph = model.graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if _is_worth_rounding(tensor)}
    products = defaultdict(list)
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            products[node.input[0]].append(node)
    sizes = _channel_sizes(model, list(products), sample)
    replacements: dict[str, Sequence[onnx.NodeProto]] = {}
    for states, group in products.items():
        weights = {node.output[0]: numpy_helper.to_array(matrices[node.input[1]]) for node in group}
        replacements |= dict.fromkeys(weights, ())
        replacements[group[0].output[0]] = _products(graph, states, weights, sizes[states])
    nodes = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    for name in matrices.keys() - {name for node in nodes for name in node.input}:
        graph.initializer.remove(matrices[name])
    _add_constants(graph, {_LAST_AXIS: np.array([-1], np.int64), _TINY: np.array(1e-12, np.float32)})
    graph.ClearField("node")
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))


def _is_worth_rounding(tensor: onnx.TensorProto) -> bool:
    return is_large_matrix(tensor) and min(tensor.dims) >= NARROWEST and not tensor.name.startswith(HEAD)


def _channel_sizes(model: onnx.ModelProto, names: list[str], sample: dict[str, Any]) -> dict[str, Any]:
    """For each of these tensors, the mean size of each channel over the sample's tokens."""
    if not names:
        return {}
    own_outputs = len(model.graph.output)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    del model.graph.output[own_outputs:]
    tensors = zip(names, session.run(names, sample), strict=True)
    return {name: np.abs(tensor).reshape(-1, tensor.shape[-1]).mean(axis=0) for name, tensor in tensors}


def _products(
    graph: onnx.GraphProto, states: str, weights: dict[str, Any], sizes: Any
) -> list[onnx.NodeProto]:
    """The nodes that multiply `states` by each of `weights`, which are named by their results."""
    joined = np.hstack(list(weights.values()))
    if joined.shape[0] > joined.shape[1]:
        for output, matrix in weights.items():
            _add_constants(graph, _rounded(output, matrix))
        return [node for output in weights for node in _product_by_token(states, output)]
    # A few channels are far larger than the rest, and would take the whole range of 8 bits. So half of each
    # channel's size, in the logarithm, moves from the states into the weights.
    shares = np.sqrt((sizes + 0.01 * sizes.mean() + 1e-12) / (np.abs(joined).mean(axis=1) + 1e-6))
    _add_constants(graph, {f"{states}.evening": 1 / shares})
    nodes = [helper.make_node("Mul", [states, f"{states}.evening"], [f"{states}.even"])]
    for output, matrix in weights.items():
        _add_constants(graph, _rounded(output, matrix * shares[:, None]))
        nodes.append(_product(f"{states}.even", output, output))
    return nodes


def _add_constants(graph: onnx.GraphProto, arrays: dict[str, Any]) -> None:
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())


def _rounded(name: str, matrix: Any) -> dict[str, Any]:
    scales = np.maximum(np.abs(matrix).max(axis=0) / LARGEST_WEIGHT, 1e-12)
    return {f"{name}.integers": np.rint(matrix / scales).astype(np.int8), f"{name}.steps": scales}


def _product(states: str, matrix: str, output: str) -> onnx.NodeProto:
    inputs = [states, f"{matrix}.integers", f"{matrix}.steps"]
    return helper.make_node("DynamicQuantizeMatMul", inputs, [output], domain=RUNTIME_DOMAIN)


def _product_by_token(states: str, output: str) -> list[onnx.NodeProto]:
    """As `_product`, with a scale for each token.

    In the wide middle of a feed-forward block, a few tokens have values hundreds of times the others'. One
    scale for all would round the others to nothing.
    """
    return [
        helper.make_node("Abs", [states], [f"{output}.sizes"]),
        helper.make_node("ReduceMax", [f"{output}.sizes", _LAST_AXIS], [f"{output}.largest"]),
        helper.make_node("Add", [f"{output}.largest", _TINY], [f"{output}.scale"]),
        helper.make_node("Div", [states, f"{output}.scale"], [f"{output}.scaled"]),
        _product(f"{output}.scaled", output, f"{output}.product"),
        helper.make_node("Mul", [f"{output}.product", f"{output}.scale"], [output]),
    ]
