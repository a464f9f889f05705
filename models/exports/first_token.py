"""Most classifiers read only their first token's last state. This spares the last layer the other tokens."""

from collections import defaultdict
from typing import Final

import numpy as np
import onnx
from onnx import helper, numpy_helper

#: Operators that, with constant weights, treat each token by itself.
_BY_TOKEN: Final = ("Add", "Gelu", "LayerNormalization", "MatMul")
#: The start, end and axis of the slice that holds the first token.
_BOUNDS: Final = {"first_token.start": 0, "first_token.end": 1, "first_token.axis": 1}


def skip_unread_tokens(model: onnx.ModelProto) -> None:
    """Cut the states down to the first token as soon as nothing reads the others. No output changes."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    narrow = _narrow_outputs(graph, constants)
    if not narrow:
        return
    nodes = []
    for node in graph.node:
        if node.output[0] in narrow:
            for place, name in enumerate(node.input):
                if name not in constants and name not in narrow:
                    node.input[place] = f"{node.output[0]}.first_token.{place}"
                    nodes.append(helper.make_node("Slice", [name, *_BOUNDS], [node.input[place]]))
        nodes.append(node)
    graph.initializer.extend(
        numpy_helper.from_array(np.array([value], np.int64), name) for name, value in _BOUNDS.items()
    )
    graph.ClearField("node")
    graph.node.extend(nodes)


def _narrow_outputs(graph: onnx.GraphProto, constants: dict[str, onnx.TensorProto]) -> set[str]:
    """The outputs that are worked out token by token, and of which only the first token is ever read."""
    wholly_read = defaultdict(bool, {output.name: True for output in graph.output})
    narrow = set()
    for node in reversed(graph.node):
        if _takes_first_token(node, constants):
            continue
        is_by_token = node.op_type in _BY_TOKEN and (node.op_type != "MatMul" or node.input[1] in constants)
        if is_by_token and not any(wholly_read[name] for name in node.output):
            narrow.add(node.output[0])
        else:
            wholly_read.update(dict.fromkeys(node.input, True))
    return narrow


def _takes_first_token(node: onnx.NodeProto, constants: dict[str, onnx.TensorProto]) -> bool:
    if node.op_type != "Gather" or node.input[1] not in constants:
        return False
    axes = [attribute.i for attribute in node.attribute if attribute.name == "axis"]
    return axes == [1] and numpy_helper.to_array(constants[node.input[1]]).tolist() == 0
