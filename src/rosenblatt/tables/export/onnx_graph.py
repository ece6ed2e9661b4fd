"""Building a graph a node at a time."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from rosenblatt import __version__

DOUBLE, INTEGER, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING

_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 2)]
_ROWS = "rows"


class Graph:
    """A tensor is known by its name. Inner names avoid those in ``taken``."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.model: ModelProto = helper.make_model_gen_version(
            helper.make_graph([], "perceptron", [], []),
            opset_imports=_OPSETS,
            producer_name="rosenblatt",
            producer_version=__version__,
        )
        self._graph, self._taken, self._numbers = self.model.graph, set(taken), count()

    def input(self, name: str, kind: int, width: int) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, kind, [_ROWS, width]))
        return name

    def output(self, name: str, tensor: str, kind: int, *width: int) -> None:
        self._graph.node.append(helper.make_node("Identity", [tensor], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, [_ROWS, *width]))

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return its result. An input that is no name becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = self._new_name(operator)
        self._graph.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, value: Any) -> str:
        name = self._new_name("constant")
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def each_row(self, operator: str, matrix: str, row: Any) -> str:
        """``matrix`` plus, minus, times or over a row of constants, in full precision."""
        if np.size(row) == 1:
            # ONNX Runtime's optimiser reads a lone constant as float32: it takes 1 + 1e-9 for 1.
            row = self("Expand", row, self("Shape", matrix))
        return self(operator, matrix, row)

    def _new_name(self, stem: str) -> str:
        names = (f"{stem}_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._taken)
