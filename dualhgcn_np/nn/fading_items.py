"""The two vectors of an item in the fading network: the one it sends, and the one it is found by."""

import math

import numpy as np

from dualhgcn_np.kernels.fading_items import (
    ITEMS_PER_BLOCK,
    ItemConstants,
    ItemTables,
    items_backward,
    items_forward,
)
from dualhgcn_np.kernels.vectors import aligned_zeros
from dualhgcn_np.nn.parameters import Parameters

HALF_FREE = 20  # with about so many events, an item's freedom is ½


class ItemVectors:
    """For an item j with n of the events that are asked for, `counts` (items,):

        inputs[j] = unit(X[j] + attributes[j]·W_items)
        outputs[j] = unit(inputs[j] + freedom·own[j])         freedom = (n + 1) / (n + 1 + HALF_FREE)

    The last coordinate of outputs[j] stays out of that unit vector, and is the item's bias:
    ½·log(1 + n) + freedom·own[j, −1]. A rare item's two vectors are nearly tied, so that each of its events
    teaches both. A pass computes only the `items` that it is given.
    """

    def __init__(
        self, parameters: Parameters, counts: np.ndarray, attributes: np.ndarray | None, dim: int
    ) -> None:
        self.parameters, self.attributes, self.dim = parameters, attributes, dim
        x, own = parameters.value["X"], parameters.value["own"]
        self.freedom = ((counts + 1) / (counts + 1 + HALF_FREE)).astype(x.dtype)
        self._constants = ItemConstants(self.freedom, (np.log1p(counts) / 2).astype(x.dtype), dim - 1)
        self.inputs, self.outputs, self.d_inputs, self.d_outputs = aligned_zeros((4, *x.shape), x.dtype)
        self._tables = ItemTables(x if attributes is None else x.copy(), own, self.inputs, self.outputs)
        self._scales = np.zeros((len(x), 2), x.dtype)

    def forward(self, items: np.ndarray) -> None:
        """`items` is int32, and names each item once."""
        self.items, self._blocks = items, math.ceil(len(items) / ITEMS_PER_BLOCK)
        if self.attributes is not None:
            value = self.parameters.value
            self._tables.x[items] = value["X"][items] + self.attributes[items] @ value["items.W"][: self.dim]
        items_forward(self._blocks, items, self._constants, self._tables, self._scales)

    def backward(self) -> None:
        """Sets the gradients from `d_inputs` and `d_outputs`, and leaves those two at zero."""
        items, gradient = self.items, self.parameters.gradient
        d_tables = ItemTables(gradient["X"], gradient["own"], self.d_inputs, self.d_outputs)
        items_backward(self._blocks, items, self._constants, self._tables, self._scales, d_tables)
        if self.attributes is not None:
            gradient["items.W"][: self.dim] = self.attributes[items].T @ gradient["X"][items]
        self.parameters.touched = {"X": items, "own": items}
