"""The network that tells a pair's types, and its loss."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.type_products import add_transposed_product, multiply
from dualhgcn_np.nn.parameters import Parameters, glorot

HIDDEN = 32


class TypeInputs(NamedTuple):
    """x (pairs, types, features): the evidence for each type. c (pairs, context): that for the whole pair.

    `features` and `context` are multiples of 4.
    """

    x: np.ndarray
    c: np.ndarray

    def take(self, rows: np.ndarray) -> "TypeInputs":
        return TypeInputs(self.x[rows], self.c[rows])


class Activations(NamedTuple):
    g: np.ndarray
    h: np.ndarray
    z: np.ndarray


def chances(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each type comes by itself with probability σ(zₜ), and a pair is joined if at least one does.

    Returns σ(z) (pairs, types) and the probability of being joined (pairs, 1), 1 − Π(1 − σ(zₜ)). Their ratio
    is a type's probability given that the pair is joined. For very negative z, that is the softmax.
    """
    z = z.astype(np.float64)
    softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
    return np.exp(z - softplus), -np.expm1(-softplus.sum(axis=1, keepdims=True))


def type_loss(z: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean of −log P(just the types in y | joined), and its gradient. For each pair:

    loss = log P(joined) − Σₜ log σ(±zₜ), with + for the types in y        ∂zₜ = σ(zₜ) / P(joined) − yₜ
    """
    alone, joined = chances(z)
    loss = np.log(joined).sum() + np.logaddexp(0, np.where(y, -z, z)).sum()
    return float(loss) / len(z), ((alone / joined - y) / len(z)).astype(z.dtype)


class TypeNetwork:
    """One layer reads the whole pair, and one reads each type t with weights that all types share:

        g = ReLU(c·A + a)
        hₜ = ReLU(xₜ·W + g·U + c·C + Eₜ + e)
        zₜ = startₜ + xₜ·w + hₜ·v + g·Oₜ + bₜ

    So a rare type profits from the common ones, and only E, O and b grow with the number of types.
    `start` (types,) is fixed: the logits to which weight decay pulls.
    """

    def __init__(self, like: TypeInputs, start: np.ndarray, rng: np.random.Generator) -> None:
        self.start = start.astype(like.x.dtype)
        (_, n_types, features), context = like.x.shape, like.c.shape[1]
        heights = {"A": context, "C": context, "U": HIDDEN, "W": features, "E": n_types, "O": n_types}
        lengths = {"a": HIDDEN, "e": HIDDEN, "v": HIDDEN, "w": features, "b": n_types}
        shapes = {name: (n, HIDDEN) for name, n in heights.items()} | {
            name: (n,) for name, n in lengths.items()
        }
        self.parameters = Parameters(shapes, like.x.dtype)
        for name in "ACUW":
            self.parameters.value[name][...] = glorot(rng, heights[name], HIDDEN) * 0.7
        self.parameters.value["v"][...] = rng.normal(0, 0.1, HIDDEN)

    def forward(self, inputs: TypeInputs) -> Activations:
        (x, c), p = inputs, self.parameters.value
        g = np.maximum(_product(c, p["A"]) + p["a"], 0)
        h = _product(x, p["W"])
        h += (_product(g, p["U"]) + _product(c, p["C"]) + p["e"])[:, None]
        h += p["E"]
        np.maximum(h, 0, out=h)
        z = self.start + np.einsum("ptf,f->pt", x, p["w"]) + np.einsum("ptk,k->pt", h, p["v"])
        return Activations(g, h, z + np.einsum("pk,tk->pt", g, p["O"]) + p["b"])

    def backward(self, inputs: TypeInputs, seen: Activations, d_z: np.ndarray) -> None:
        """With ∂h and ∂g taken before the ReLU, and s = Σₜ ∂hₜ:

        ∂hₜ = ∂zₜ·v ⊙ [hₜ > 0]        ∂g = (s·Uᵀ + Σₜ ∂zₜ·Oₜ) ⊙ [g > 0]
        """
        (x, c), (g, h, _), p, d = inputs, seen, self.parameters.value, self.parameters.gradient
        d_h = np.einsum("pt,k->ptk", d_z, p["v"])
        d_h *= h > 0
        s = np.einsum("ptk->pk", d_h)
        d_g = (_product(s, p["U"].T.copy()) + _product(d_z, p["O"])) * (g > 0)
        for name, before, d_after in ("A", c, d_g), ("C", c, s), ("U", g, s), ("W", x, d_h):
            _set_transposed_product(before, d_after, d[name])
        d["a"][...], d["e"][...], d["E"][...], d["b"][...] = (a.sum(axis=0) for a in (d_g, s, d_h, d_z))
        np.einsum("pt,ptf->f", d_z, x, out=d["w"])
        np.einsum("pt,ptk->k", d_z, h, out=d["v"])
        np.einsum("pt,pk->tk", d_z, g, out=d["O"])

    def loss_and_gradient(self, inputs: TypeInputs, y: np.ndarray) -> float:
        """y (pairs, types) marks the types that each pair has."""
        seen = self.forward(inputs)
        loss, d_z = type_loss(seen.z, y)
        self.backward(inputs, seen, d_z)
        return loss


def _rows(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])


def _product(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.empty((*x.shape[:-1], HIDDEN), x.dtype)
    multiply(_rows(x), weights, _rows(out))
    return out


def _set_transposed_product(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    out.fill(0)
    add_transposed_product(_rows(x), np.arange(len(_rows(x)), dtype=np.int32), _rows(y), out)
