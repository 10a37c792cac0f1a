"""The two vectors of an item in the fading network: the one it sends, and the one it is found by."""

import math

import numpy as np

from dualhgcn_np.kernels.fading import ROWS_PER_BLOCK, ItemTables, items_backward, items_forward
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.parameters import Parameters


class ItemVectors:
    """For an item j, whose `freedom` (items,) lies between 0 and 1:

        inputs[j] = unit(X[j] + attributes[j]·W_items)
        outputs[j] = unit(inputs[j] + freedom[j]·own[j]),   but for the last coordinate: freedom[j]·own[j, −1]

    That last coordinate is the item's bias. With little freedom the two vectors stay tied, so that all of a
    rare item's events teach both. A pass computes only the `items` that it is given.
    """

    def __init__(
        self, parameters: Parameters, freedom: np.ndarray, attributes: np.ndarray | None, dim: int
    ) -> None:
        self.parameters, self.freedom, self.attributes, self.dim = parameters, freedom, attributes, dim
        x, own = parameters.value["X"], parameters.value["own"]
        self.inputs, self.outputs, self.d_inputs, self.d_outputs = (
            aligned_zeros(x.shape, x.dtype) for _ in range(4)
        )
        self._tables = ItemTables(x if attributes is None else x.copy(), own, self.inputs, self.outputs)
        self._scales = np.zeros((len(x), 2), x.dtype)

    def forward(self, items: np.ndarray) -> None:
        """`items` is int32, and names each item once."""
        self.items, self._blocks, value = items, math.ceil(len(items) / ROWS_PER_BLOCK), self.parameters.value
        if self.attributes is not None:
            self._tables.x[items] = value["X"][items] + self.attributes[items] @ value["items.W"][: self.dim]
        items_forward(self._blocks, items, self.dim - 1, self.freedom, self._tables, self._scales)

    def backward(self) -> None:
        """Sets the gradients from `d_inputs` and `d_outputs`, and leaves those two at zero."""
        items, gradient = self.items, self.parameters.gradient
        d_tables = ItemTables(gradient["X"], gradient["own"], self.d_inputs, self.d_outputs)
        items_backward(self._blocks, items, self.dim - 1, self.freedom, self._tables, self._scales, d_tables)
        if self.attributes is not None:
            gradient["items.W"][: self.dim] = self.attributes[items].T @ gradient["X"][items]
        self.parameters.touched = {"X": items, "own": items}
