"""The layers of the paper's network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.fetching import QUEUE
from dualhgcn_np.kernels.layer import (
    SCRATCH,
    Dropout,
    Gradients,
    Inputs,
    Layer,
    Terms,
    Weights,
    inner_backward,
    inner_forward,
    last_backward,
    last_forward,
)
from dualhgcn_np.kernels.threads import MOST_WORKERS, for_dim
from dualhgcn_np.kernels.vectors import LANES, aligned_zeros
from dualhgcn_np.nn.messages import Messages
from dualhgcn_np.nn.parameters import Parameters
from dualhgcn_np.nn.sparse import SparseMatrix

_MATRICES = "messages", "intra", "output"  # the fields of `Weights` that are no biases


class HypergraphLayer(ABC):
    """For each side, with X_other the other side's rows of the same hypergraph:

        X'_base = ReLU(Θ_base·X_base·P + H_base·X_other·Q + b)
        X'_i    = ReLU(Θ_i·X_i·P       + H_i·X_other·Q    + X_base·R + b)
                       convolution       inter-message      intra-message

    Each group has its own P, Q (width, width) and b. Each side has one R for all its types.
    """

    def __init__(self, parameters: Parameters, name: str, dim: int, messages: Messages) -> None:
        self.dim = dim
        self.weights, self.d_weights = (
            self._by_side(arrays, name) for arrays in (parameters.value, parameters.gradient)
        )
        self._transposed = self.weights._replace(
            **{field: self._zeros(*getattr(self.weights, field).shape[:-1]) for field in _MATRICES}
        )
        self._scratch = self._zeros(MOST_WORKERS, *SCRATCH)
        self._queues = np.zeros((MOST_WORKERS, QUEUE), np.int64)
        self.messages = messages

    @property
    def messages(self) -> Messages:
        return self._messages

    @messages.setter
    def messages(self, messages: Messages) -> None:
        self._messages, self.chunks = messages, messages.layout.chunks
        self._allocate(len(messages.layout.receivers))

    def receive(self, x: np.ndarray) -> None:
        """The half of the forward pass that has no parameters: [Θ·X ; H·X_other]."""
        self.x = x
        self.messages.forward(x, self.received)

    def backward(self, d_out: np.ndarray, d_x: np.ndarray | None) -> None:
        """With G = ∂X' ⊙ ReLU′, and Ḡ = Σᵢ Gᵢ the sum over a node's types:

            ∂P = (Θ·X)ᵀ·G      ∂Q = (H·X_other)ᵀ·G      ∂R = X_baseᵀ·Ḡ      ∂b = Σ rows of G
            ∂X = Θᵀ·G·Pᵀ + H·G_other·Q_otherᵀ, and for the base rows + Ḡ·Rᵀ

        `d_x` is None in the first layer, whose input is fixed.
        """
        d_received = self.received  # gradients replace values that are done with, so more stays in the cache
        d_inputs = self._inputs(self.x[:0] if d_x is None else d_x, d_received)
        self._weights_backward(d_out, Gradients(d_inputs, self._task_sums.by_task))
        self._task_sums.add_up(self.d_weights)
        if d_x is not None:
            d_base = d_x[: len(self.chunks.nodes)] if len(self.weights.intra) else None
            self.messages.backward(d_received, d_x, addend=d_base)

    @abstractmethod
    def _weights_backward(self, d_out: np.ndarray, gradients: Gradients) -> None:
        """Sets each task's gradients of the weights, ∂received, and Ḡ·Rᵀ in the base rows of ∂X."""

    def _run(self, kernel: Any, weights: Weights, *arguments: Any) -> None:
        inputs = self._inputs(self.x, self.received)
        layer = Layer(self.chunks, inputs, weights, self.dim, self._scratch, self._queues)
        for_dim(kernel, self.dim)(len(self.chunks.sides), layer, *arguments)

    def _inputs(self, x: np.ndarray, received: np.ndarray) -> Inputs:
        return Inputs(x, received.reshape(self.messages.parts, -1, x.shape[1]))

    def _by_side(self, arrays: dict[str, np.ndarray], name: str) -> Weights:
        bias = arrays[f"{name}.bias"]
        hypergraphs, width = len(bias) // 2, bias.shape[1]
        absent = bias[:0].reshape(0, 2, width, width)
        return Weights(
            messages=arrays[f"{name}.weights"].reshape(hypergraphs, 2, -1, width),
            bias=bias.reshape(hypergraphs, 2, 1, width),
            intra=arrays.get(f"{name}.intra.weights", absent).reshape(-1, 2, width, width),
            output=absent,
            output_bias=absent,
        )

    def _zeros(self, *shape: int) -> np.ndarray:
        return aligned_zeros((*shape, self.weights.bias.shape[-1]), self.weights.bias.dtype)

    def _allocate(self, n_messages: int) -> None:
        self.received = self._zeros(self.messages.parts * n_messages)
        self._task_sums = _TaskSums(self.weights, self.chunks.sides)

    def _transpose_weights(self) -> None:
        for field in _MATRICES:
            weights, transposed = getattr(self.weights, field), getattr(self._transposed, field)
            shape = -1, weights.shape[-1], weights.shape[-1]
            transposed.reshape(shape)[...] = weights.reshape(shape).swapaxes(1, 2)


class InnerLayer(HypergraphLayer):
    """Gives dropout(X') as stacked rows. An idle node sends nothing, so no later layer would read its row."""

    def forward(self, dropout: float, key: int) -> np.ndarray:
        self.dropout = Dropout(float(dropout), key, self._masks)
        self._run(inner_forward, self.weights, self.dropout, self.out)
        return self.out

    def _weights_backward(self, d_out: np.ndarray, gradients: Gradients) -> None:
        if len(gradients.inputs.x):
            self._transpose_weights()
        self._run(inner_backward, self._transposed, self.dropout, d_out, gradients)

    def _allocate(self, n_messages: int) -> None:
        super()._allocate(n_messages)
        self.out, self.d_out = self._zeros(2, len(self.chunks.rows))
        self._masks = np.zeros(self.out.size // LANES, np.uint32)


class LastLayer(HypergraphLayer):
    """Gives Z = [X'_base X'_1 … X'_k]·W + b, of shape (users + items, width), with one W and b per side.

    X' has a row for every node in every hypergraph, idle or not, and is never stored.
    """

    def forward(self) -> np.ndarray:
        self._run(last_forward, self.weights, self.terms, self.out)
        return self.out

    def _weights_backward(self, d_out: np.ndarray, gradients: Gradients) -> None:
        self._transpose_weights()
        self._run(last_backward, self._transposed, self.terms, d_out, gradients)

    def _by_side(self, arrays: dict[str, np.ndarray], name: str) -> Weights:
        width = arrays["output.bias"].shape[1]
        output, bias = (arrays[f"output.{role}"].reshape(1, 2, -1, width) for role in ("weights", "bias"))
        return super()._by_side(arrays, name)._replace(output=output, output_bias=bias)

    def _allocate(self, n_messages: int) -> None:
        super()._allocate(n_messages)
        self.out = self._zeros(len(self.chunks.nodes))
        self.terms = Terms(self._zeros(n_messages + 1), self._zeros(len(self.out)))


class _TaskSums:
    """Each task's gradients of the weights, and their sum in a fixed order, so that the bits never vary."""

    def __init__(self, weights: Weights, sides: np.ndarray) -> None:
        width, dtype = weights.bias.shape[-1], weights.bias.dtype

        def views(rows: np.ndarray, count: int) -> Weights:
            shapes = [(len(array), count, array.shape[2]) for array in weights]
            parts = np.split(rows, np.cumsum(np.prod(shapes, axis=1)))
            return Weights(
                *(part.reshape(shape + rows.shape[1:]) for part, shape in zip(parts, shapes, strict=False))
            )

        n_rows = sum(array.size for array in weights) // width
        targets = np.concatenate([rows[:, sides].ravel() for rows in views(np.arange(n_rows), 2)])
        self._adding = SparseMatrix(
            sp.csr_array((np.ones(len(targets)), (targets, np.arange(len(targets))))), dtype
        )
        self._terms, self._sums = (aligned_zeros((n, width), dtype) for n in (len(targets), n_rows))
        self.by_task, self._by_side = views(self._terms, len(sides)), views(self._sums, 2)

    def add_up(self, out: Weights) -> None:
        self._adding.multiply(self._terms, self._sums)
        for array, sums in zip(out, self._by_side, strict=True):
            array[...] = sums
