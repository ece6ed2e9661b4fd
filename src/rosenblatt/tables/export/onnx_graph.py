"""Building an ONNX graph, a node at a time."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, TensorProto, compose, helper, numpy_helper

from rosenblatt import __version__

DOUBLE = TensorProto.DOUBLE
INTEGER = TensorProto.INT64
STRING = TensorProto.STRING

#: A graph knows each tensor by its name.
Tensor = str

#: The name of the one input of a model that reads only numbers.
MATRIX = "X"
#: The version of each set of operators.
OPSETS = {"": 20, "ai.onnx.ml": 4}

# The name of the first dimension of every input and output, whose length is left open.
_ROWS = "rows"


class Graph:
    """A graph that grows by being called: ``graph("Add", x, 1.0)`` is the tensor ``x + 1``.

    It makes up the names of inner tensors, and avoids those in ``taken``.
    """

    def __init__(self, taken: Iterable[str]) -> None:
        self.model: ModelProto = helper.make_model_gen_version(
            helper.make_graph([], "perceptron", [], []),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            producer_name="rosenblatt",
            producer_version=__version__,
        )
        self._graph = self.model.graph
        self._taken = set(taken)
        self._numbers = count()

    def __call__(self, operator: str, *inputs: Tensor | ArrayLike, **attributes: Any) -> Tensor:
        """Add a node, and return its result. An input that is not a tensor becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = self._new_name(operator)
        self._graph.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def input(self, name: str, element_type: int, width: int) -> Tensor:
        """Declare an input of shape (rows, width)."""
        self._graph.input.append(helper.make_tensor_value_info(name, element_type, [_ROWS, width]))
        return name

    def include(self, other: ModelProto) -> Tensor:
        """Add a graph with one input, which becomes this one's, and return its last output."""
        inner = compose.add_prefix_graph(other.graph, "step_", rename_inputs=False)
        (own_input,) = inner.input
        self.input(own_input.name, DOUBLE, own_input.type.tensor_type.shape.dim[1].dim_value)
        self._graph.node.extend(inner.node)
        self._graph.initializer.extend(inner.initializer)
        opsets = self.model.opset_import
        opsets.extend(opset for opset in other.opset_import if opset.domain not in OPSETS)
        # A clustering gives its labels first, and then the distances that it passes on.
        return inner.output[-1].name

    def output(self, name: str, tensor: Tensor, element_type: int, *width: int) -> None:
        """Declare a tensor as an output of shape (rows,) or (rows, width)."""
        self._graph.node.append(helper.make_node("Identity", [tensor], [name]))
        shape: list[str | int] = [_ROWS, *width]
        self._graph.output.append(helper.make_tensor_value_info(name, element_type, shape))

    def constant(self, value: ArrayLike) -> Tensor:
        name = self._new_name("constant")
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def each_row(self, operator: str, matrix: Tensor, row: np.ndarray | float) -> Tensor:
        """``matrix`` plus, minus, times or over a row of constants, in full precision."""
        if np.size(row) != 1:
            return self(operator, matrix, row)
        # ONNX Runtime's optimiser reads a lone constant as float32: it takes 1 + 1e-9 for 1.
        expanded = self("Expand", row, self("Shape", matrix))
        return self(operator, matrix, expanded)

    def number_among(self, tensor: Tensor, keys: np.ndarray) -> Tensor:
        """Each entry's place among the ``keys``, counted from 1. It is 0 for any other."""
        return self(
            "LabelEncoder",
            tensor,
            domain="ai.onnx.ml",
            keys_tensor=numpy_helper.from_array(keys),
            values_tensor=numpy_helper.from_array(np.arange(1, len(keys) + 1, dtype=np.int64)),
            default_tensor=numpy_helper.from_array(np.zeros(1, np.int64)),
        )

    def amended(
        self, values: Tensor, is_chosen: Tensor, cells: Tensor, read: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """``values``, but ``read(cells)`` in the chosen rows. The others are spared that work.

        Every tensor has the shape (rows, 1).
        """
        rows = self("Transpose", self("NonZero", self("Squeeze", is_chosen, [1])))
        return self("ScatterND", values, rows, read(self("GatherND", cells, rows)))

    def _new_name(self, stem: str) -> str:
        while True:
            name = f"{stem}_{next(self._numbers)}"
            if name not in self._taken:
                return name
