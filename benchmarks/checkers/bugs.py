"""Realistic bugs, planted in the backward pass by patching one method for the length of a `with` block.

None of them changes the loss.
"""

from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.autoencoder import TiedAutoencoder
from dualhgcn_np.nn.dense import GroupedDense
from dualhgcn_np.nn.layers import HypergraphLayer
from dualhgcn_np.nn.logistic import LogisticLoss
from dualhgcn_np.nn.messages import Messages
from dualhgcn_np.nn.network import Network
from dualhgcn_np.nn.propagation import SummedConvolutions, UnitRows
from dualhgcn_np.nn.ranker import Ranker
from dualhgcn_np.nn.sparse import SparseOperator, inverse_power


@dataclass
class Bug:
    owner: type
    method: str
    replacement: Callable  # takes the original method, then that method's arguments
    model: str
    settings: dict  # what the model needs for the bug to matter

    def planted(self):
        original = getattr(self.owner, self.method)
        return patch.object(self.owner, self.method, lambda *a, **k: self.replacement(original, *a, **k))


BUGS = {}


def bug(name, owner, method="backward", model="paper", **settings):
    def register(replacement):
        BUGS[name] = Bug(owner, method, replacement, model, settings)
        return replacement

    return register


# Messages


@bug("Θ for Θᵀ under asym", Messages)
def _(backward, self, d_messages, d_x, addend=None):
    convolved = padded_copy(d_messages)
    self.forward(padded_copy(d_messages[: len(d_x)]), convolved)
    d_messages[: len(d_x)] = 0
    backward(self, d_messages, d_x, addend)
    d_x += convolved[: len(d_x)]


def wrong_degrees(node_factor, size_power=1):
    """The way back through Θ's left factor uses diag(node_factor(D))·H·B^−size_power."""

    def construct(init, self, hypergraphs, *arguments):
        init(self, hypergraphs, *arguments)
        h = hypergraphs.stacked_incidence().astype(float)
        left, right = node_factor(h.sum(axis=1)), inverse_power(h.sum(axis=0), size_power)
        wrong = sp.diags_array(left) @ h @ sp.diags_array(right)
        self.scatter.backward = SparseOperator(wrong.tocsr(), wrong.T.tocsr(), np.float64).backward

    return construct


bug("node degrees lost", Messages, "__init__")(wrong_degrees(np.ones_like))
bug("hyperedge degrees lost", Messages, "__init__")(wrong_degrees(lambda d: inverse_power(d, 1), 0))
bug("D⁻¹ for D^-½ under sym", Messages, "__init__", conv="sym")(wrong_degrees(lambda d: inverse_power(d, 1)))
bug("a self-loop in the degrees", Messages, "__init__")(wrong_degrees(lambda d: 1 / (d + 1)))
bug("0.001 added to the degrees", Messages, "__init__")(wrong_degrees(lambda d: 1 / (d + 1e-3)))


@bug("merged links under the union base", Messages, "__init__", base="union")
def _(init, self, hypergraphs, *arguments):
    init(self, hypergraphs, *arguments)
    links = hypergraphs.stacked_links().astype(bool)
    self.links.backward = SparseOperator(links, links, np.float64).backward


@bug("inter-term dropped", Messages)
def _(backward, self, d_messages, d_x, addend=None):
    d_messages[len(d_x) :] = 0
    backward(self, d_messages, d_x, addend)


@bug("intra-term dropped", Messages)
def _(backward, self, d_messages, d_x, addend=None):
    backward(self, d_messages, d_x)


@bug("messages 0.1% too large", Messages)
@bug("the same, with units on kinks", Messages, regime="zero biases")
@bug("the same, with saturated scores", Messages, regime="saturated scores")
@bug("the same, with a tiny loss", Messages, regime="tiny loss")
def _(backward, self, d_messages, d_x, addend=None):
    d_messages *= 1.001
    backward(self, d_messages, d_x, addend)


# Layers


@bug("= for += over a node's types", HypergraphLayer, "__init__")
def _(init, self, *arguments):
    init(self, *arguments)
    summing = self._sum_over_types
    summing.values[:] = np.isin(np.arange(len(summing.values)), summing.stops - 1)


@bug("mean for sum over a node's types", HypergraphLayer, "__init__")
def _(init, self, *arguments):
    init(self, *arguments)
    summing = self._sum_over_types
    counts = summing.stops - summing.starts
    summing.values /= np.repeat(counts, counts)


@bug("stale dropout mask", HypergraphLayer)
def _(backward, self, d_out, d_x):
    self.forward(self.dense.dropout, 12345)
    backward(self, d_out, d_x)


@bug("dropout ignored", HypergraphLayer)
def _(backward, self, d_out, d_x):
    self.forward(0.0, 0)
    backward(self, d_out, d_x)


@bug("idle nodes skipped", HypergraphLayer)
def _(backward, self, d_out, d_x):
    d_out[len(self.x) :] = 0
    backward(self, d_out, d_x)


def with_attribute(name, value):
    def replacement(backward, self, *arguments):
        with patch.object(self, name, value(self)):
            return backward(self, *arguments)

    return replacement


bug("dropout's scale lost", GroupedDense)(with_attribute("dropout", lambda self: 0.0))
bug("ReLU′ left out", GroupedDense)(with_attribute("out", lambda self: padded_copy(np.ones_like(self.out))))
bug("W for Wᵀ", GroupedDense)(with_attribute("weights", lambda self: self.weights.swapaxes(2, 3)))


@bug("ReLU applied to the gradient", GroupedDense)
def _(backward, self, d_out, d_x):
    return backward(self, np.maximum(d_out, 0, out=d_out) if self.rectify else d_out, d_x)


@bug("gradients not zeroed", GroupedDense)
def _(backward, self, d_out, d_x):
    before = self.d_weights.copy()
    result = backward(self, d_out, d_x)
    self.d_weights += before
    return result


# The network's finished gradients


def afterwards(change):
    def replacement(backward, self, d_z):
        backward(self, d_z)
        for name, array in change(self.gradient, self.value).items():
            self.gradient[name][...] = array

    return replacement


def swapped(a, b):
    return afterwards(lambda g, _: {a: g[b].copy(), b: g[a].copy()})


def one(name, change):
    return afterwards(lambda g, _: {name: change(g[name])})


bug("P and Q swapped", Network)(swapped("layer1.users.base.P", "layer1.users.base.Q"))
bug("users and items swapped", Network)(swapped("layer1.users.R", "layer1.items.R"))
bug("one matrix transposed", Network)(one("output.items.W.base", lambda g: g.T.copy()))
bug("one matrix 0.1% too large", Network)(one("output.users.W.base", lambda g: 1.001 * g))
bug("one bias negated", Network)(one("output.users.b", np.negative))
bug("one entry never written", Network)(one("output.items.b", lambda g: np.append(g[:-1], 0)))
bug("weight decay in the gradient only", Network)(
    afterwards(lambda g, value: {name: g[name] + 5e-4 * value[name] for name in g})
)


@bug("last row skipped", Network)
def _(backward, self, d_z):
    d_z[-1] = 0
    backward(self, d_z)


@bug("∂Z stored in float16", Network)
def _(backward, self, d_z):
    backward(self, padded_copy(d_z.astype(np.float16), d_z.dtype))


# The loss


def from_negatives(add_terms):
    """Each negative owes its drawn node one term of ∂Z; `add_terms(d_z, drawn, terms)` adds them instead."""

    def replacement(value_and_gradient, self, z, d_z, key):
        loss = value_and_gradient(self, z, d_z, key)
        anchors = np.repeat(np.arange(len(z)), np.diff(self.sampler.indptr))
        drawn, terms = self.sampler.indices, self._negative.slopes[:, None] * z[anchors]
        np.subtract.at(d_z, drawn, terms)
        add_terms(d_z, drawn, terms)
        return loss

    return replacement


@bug("= for += on repeated negatives", LogisticLoss, "value_and_gradient")
@from_negatives
def _(d_z, drawn, terms):
    d_z[drawn] += terms  # NumPy keeps only the last of a repeated index


bug("no gradient to the drawn negatives", LogisticLoss, "value_and_gradient")(from_negatives(lambda *_: None))


@bug("negatives drawn again", LogisticLoss, "value_and_gradient")
def _(value_and_gradient, self, z, d_z, key):
    loss = value_and_gradient(self, z, d_z, key)
    value_and_gradient(self, z, d_z, key ^ 12345)
    return loss


@bug("positive pairs counted twice", LogisticLoss, "value_and_gradient")
def _(value_and_gradient, self, z, d_z, key):
    loss = value_and_gradient(self, z, d_z, key)
    with patch.object(self._positive, "weight", 2 * self._positive.weight):
        value_and_gradient(self, z, d_z, key)
    return loss


# The autoencoder


def dense_autoencoder(tied=True, factor=2, tanh_slope=lambda h: 1 - h * h):
    def replacement(loss_and_gradient, self):
        loss, (w, c) = loss_and_gradient(self), (self.parameters.value[name] for name in "Wc")
        h, identity = self.encode(), padded_copy(np.eye(len(c)))
        a = self._matrix.forward(identity, padded_copy(np.zeros((len(h), len(c)))))[:, : len(c)]
        residual = factor * (h @ w.T + c - a) / a.sum()
        inner = residual @ w * tanh_slope(h)
        for name, array in zip(
            "Wbc", (residual.T @ h + tied * a.T @ inner, inner.sum(0), residual.sum(0)), strict=True
        ):
            self.parameters.gradient[name][...] = array
        return loss

    return replacement


for _name, _mistake in {
    "tied weights get one gradient": {"tied": False},
    "the square's 2 lost": {"factor": 1},
    "sigmoid′ for tanh′": {"tanh_slope": lambda h: h * (1 - h)},
}.items():
    bug(_name, TiedAutoencoder, "loss_and_gradient", "autoencoder")(dense_autoencoder(**_mistake))


# The default network and the ranker


@bug("a row's length treated as constant", UnitRows, model="default")
def _(backward, self, gradient):
    with patch.object(self, "out", padded_copy(np.zeros_like(self.out))):
        return backward(self, gradient)


@bug("one convolution too few", SummedConvolutions, model="default", layers=2)
def _(backward, self, *arguments):
    with patch.object(self, "layers", self.layers - 1):
        return backward(self, *arguments)


@bug("a repeated list counted once", Ranker, "loss_and_gradient", "ranker")
def _(loss_and_gradient, self, batch):
    loss = loss_and_gradient(self, batch)
    loss_and_gradient(self, np.unique(batch))
    return loss
