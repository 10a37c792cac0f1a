"""Realistic bugs, planted in the backward pass by patching one method for the length of a `with` block.

None of them changes the loss.
"""

from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.kernels.vectors import padded_copy
from dualhgcn_np.nn.autoencoder import TiedAutoencoder
from dualhgcn_np.nn.layers import HypergraphLayer, InnerLayer, LastLayer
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


@bug("Θ for Θᵀ under asym", Messages, "__init__")
def _(init, self, hypergraphs, conv, *arguments, **options):
    init(self, hypergraphs, conv, *arguments, **options)
    by_row, count = Messages.__new__(Messages), len(self.layout.receivers)
    init(by_row, hypergraphs, conv, *arguments)

    def backward(d_messages, d_x, addend=None):
        d_rows, d_inter = np.zeros_like(d_x), padded_copy(d_messages)
        d_rows[self.layout.receivers], d_inter[:count] = d_messages[:count], 0
        convolved = padded_copy(np.vstack([d_x, d_x]))
        by_row.forward(padded_copy(d_rows), convolved)
        Messages.backward(self, d_inter, d_x, addend)
        d_x += convolved[: len(d_x)]

    self.backward = backward


def wrong_degrees(node_factor, size_power=1):
    """The way back through Θ's left factor uses diag(node_factor(D))·H·B^−size_power."""

    def construct(init, self, hypergraphs, *arguments, **options):
        init(self, hypergraphs, *arguments, **options)
        h = hypergraphs.stacked_incidence().astype(float)
        left, right = node_factor(h.sum(axis=1)), inverse_power(h.sum(axis=0), size_power)
        wrong = (sp.diags_array(left) @ h @ sp.diags_array(right)).tocsr()[self.layout.receivers]
        if self.gather_is_inter:
            wrong = wrong @ self.layout.delivery()
        self.scatter.backward = SparseOperator(wrong.tocsr(), wrong.T.tocsr(), np.float64).backward

    return construct


bug("node degrees lost", Messages, "__init__")(wrong_degrees(np.ones_like))
bug("hyperedge degrees lost", Messages, "__init__")(wrong_degrees(lambda d: inverse_power(d, 1), 0))
bug("D⁻¹ for D^-½ under sym", Messages, "__init__", conv="sym")(wrong_degrees(lambda d: inverse_power(d, 1)))
bug("a self-loop in the degrees", Messages, "__init__")(wrong_degrees(lambda d: 1 / (d + 1)))
bug("0.001 added to the degrees", Messages, "__init__")(wrong_degrees(lambda d: 1 / (d + 1e-3)))


@bug("merged links under the union base", Messages, "__init__", base="union")
def _(init, self, hypergraphs, *arguments, **options):
    init(self, hypergraphs, *arguments, **options)
    links = hypergraphs.stacked_links().astype(bool)[self.layout.receivers]
    self.links.backward = SparseOperator(links, links.T.tocsr(), np.float64).backward


@bug("inter-term dropped", Messages)
def _(backward, self, d_messages, d_x, addend=None):
    d_messages[len(d_messages) // 2 :] = 0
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


def intra_gradient(weights_of_types):
    """∂R = Σᵢ weights[i] · X_baseᵀ·Gᵢ in the last layer, where the right weights are all 1."""

    def replacement(backward, self, d_out, d_x):
        saved, d_r = self.received.copy(), 0
        outputs = self.weights.output.reshape(2, self.chunks.hypergraphs, -1)
        for i, weight in enumerate(weights_of_types(self.chunks.hypergraphs - 1), 1):
            with changed(outputs, outputs * (np.arange(self.chunks.hypergraphs) == i)[:, None]):
                backward(self, d_out, d_x)
            d_r, self.received[...] = d_r + weight * self.d_weights.intra, saved
        backward(self, d_out, d_x)
        self.d_weights.intra[...] = d_r

    return replacement


@contextmanager
def changed(array, values):
    before, array[...] = array.copy(), values
    yield
    array[...] = before


bug("= for += over a node's types", LastLayer)(intra_gradient(lambda k: np.eye(k)[-1]))
bug("mean for sum over a node's types", LastLayer)(intra_gradient(lambda k: np.full(k, 1 / k)))


@bug("stale dropout mask", InnerLayer)
def _(backward, self, d_out, d_x):
    self.forward(self.dropout.rate, 12345)
    backward(self, d_out, d_x)


@bug("dropout ignored", InnerLayer)
def _(backward, self, d_out, d_x):
    self.forward(0.0, 0)
    backward(self, d_out, d_x)


@bug("idle nodes skipped", LastLayer)
def _(backward, self, d_out, d_x):
    with changed(self.terms.weighted[-1], -1e9):  # the term that idle nodes read: their ReLU is now shut
        backward(self, d_out, d_x)


def with_dropout(change):
    def replacement(backward, self, *arguments):
        with patch.object(self, "dropout", self.dropout._replace(**change(self.dropout))):
            backward(self, *arguments)

    return replacement


bug("dropout's scale lost", InnerLayer)(with_dropout(lambda _: {"rate": 0.0}))
bug("ReLU′ left out", InnerLayer)(with_dropout(lambda dropout: {"masks": dropout.masks | ~dropout.masks}))


@bug("W for Wᵀ", LastLayer)
def _(backward, self, d_out, d_x):
    matrices = self.weights.output.reshape(-1, d_out.shape[1], d_out.shape[1])
    with changed(matrices, matrices.swapaxes(1, 2).copy()):
        backward(self, d_out, d_x)


@bug("ReLU applied to the gradient", InnerLayer)
def _(backward, self, d_out, d_x):
    backward(self, np.maximum(d_out, 0, out=d_out), d_x)


@bug("gradients not zeroed", HypergraphLayer)
def _(backward, self, d_out, d_x):
    before = self.d_weights.messages.copy()
    backward(self, d_out, d_x)
    self.d_weights.messages[...] += before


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
        drawn, terms = self.sampler.indices, self.negatives.slopes[:, None] * z[anchors]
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
    with patch.object(self, "positives", self.positives._replace(weight=2 * self.positives.weight)):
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
    weights = self.lists.weights / np.maximum(np.bincount(batch, minlength=len(self.lists.weights)), 1)
    with patch.object(self, "lists", self.lists._replace(weights=weights)):
        loss_and_gradient(self, batch)
    return loss
