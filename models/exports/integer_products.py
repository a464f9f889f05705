"""The fast export: a graph whose large matrix products are done in integers, which a CPU does twice as fast."""

from typing import Any, Final

import numpy as np
import onnx
from onnx import helper, numpy_helper

from corpus.models.exports.graphs import is_large_matrix

RUNTIME_DOMAIN: Final = "com.microsoft"
#: Weights get 7 bits, since AVX2's integer product saturates on 8.
LARGEST_WEIGHT: Final = 63
#: A narrower matrix is a head. It costs no time, and its rounding would go straight into the score.
NARROWEST: Final = 32
_LAST_AXIS: Final = "integers.last_axis"
_TINY: Final = "integers.tiny"


def use_integer_products(model: onnx.ModelProto) -> None:
    """Replace each product with a large matrix by onnxruntime's, which rounds its input to 8 bits."""
    graph = model.graph
    matrices = {
        tensor.name: tensor
        for tensor in graph.initializer
        if is_large_matrix(tensor) and min(tensor.dims) >= NARROWEST
    }
    nodes = []
    rounded = set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            nodes.append(node)
            continue
        rounded.add(node.input[1])
        inputs, outputs = matrices[node.input[1]].dims
        write = _product_by_token if inputs > outputs else _product
        nodes += write(node.input[0], node.input[1], node.output[0])
    still_read = {name for node in nodes for name in node.input}
    for name in sorted(rounded):
        _add_constants(graph, _rounded(name, numpy_helper.to_array(matrices[name])))
        if name not in still_read:
            graph.initializer.remove(matrices[name])
    _add_constants(graph, {_LAST_AXIS: np.array([-1], np.int64), _TINY: np.array(1e-12, np.float32)})
    graph.ClearField("node")
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))


def _add_constants(graph: onnx.GraphProto, arrays: dict[str, Any]) -> None:
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())


def _rounded(name: str, matrix: Any) -> dict[str, Any]:
    scales = np.maximum(np.abs(matrix).max(axis=0) / LARGEST_WEIGHT, 1e-12)
    return {f"{name}.integers": np.rint(matrix / scales).astype(np.int8), f"{name}.steps": scales}


def _product(states: str, matrix: str, output: str) -> list[onnx.NodeProto]:
    inputs = [states, f"{matrix}.integers", f"{matrix}.steps"]
    return [helper.make_node("DynamicQuantizeMatMul", inputs, [output], domain=RUNTIME_DOMAIN)]


def _product_by_token(states: str, matrix: str, output: str) -> list[onnx.NodeProto]:
    """As `_product`, with a scale for each token.

    In the wide middle of a feed-forward block, a few tokens have values hundreds of times the others'. One
    scale for all would round the others to nothing.
    """
    return [
        helper.make_node("Abs", [states], [f"{output}.sizes"]),
        helper.make_node("ReduceMax", [f"{output}.sizes", _LAST_AXIS], [f"{output}.largest"]),
        helper.make_node("Add", [f"{output}.largest", _TINY], [f"{output}.scale"]),
        helper.make_node("Div", [states, f"{output}.scale"], [f"{output}.scaled"]),
        *_product(f"{output}.scaled", matrix, f"{output}.product"),
        helper.make_node("Mul", [f"{output}.product", f"{output}.scale"], [output]),
    ]
