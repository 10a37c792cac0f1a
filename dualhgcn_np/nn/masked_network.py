"""The default network: learned inputs for the items, summed convolutions, and one typed message."""

import numpy as np

from dualhgcn_np.data.kinds import BITS, KINDS
from dualhgcn_np.kernels.vectors import padded
from dualhgcn_np.nn.masking import MaskedPairs
from dualhgcn_np.nn.parameters import Parameters
from dualhgcn_np.nn.propagation import SummedConvolutions, UnitRows

TEMPERATURE = 0.23
LENGTH = TEMPERATURE**-0.5
ANCHOR = 2.0  # the constant that meets the other side's bias

Inputs = tuple[np.ndarray | None, np.ndarray | None]  # each side's attributes, (nodes, taste_width)


def taste_width(dim: int) -> int:
    """The last two coordinates carry the biases, where there is room for them."""
    return dim - 2 if dim > 3 else dim


def parameter_shapes(n_items: int, width: int, attributes: tuple[bool, bool]) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {
        "X": (n_items, width),
        "kinds": (KINDS,),
        "popularity": (1 + KINDS,),
    }
    return shapes | {
        f"{side}.W": (width, width) for side, has in zip(("users", "items"), attributes, strict=True) if has
    }


def kind_weights(kinds: np.ndarray) -> np.ndarray:
    """The weight of a pair with each code."""
    return np.asarray(np.exp(BITS @ kinds), kinds.dtype)


def user_rows(message: np.ndarray, degrees: np.ndarray, dim: int, unit: UnitRows) -> np.ndarray:
    users = unit.forward(message)
    if taste_width(dim) < dim:
        users[:, dim - 2], users[:, dim - 1] = ANCHOR, np.log1p(degrees) / ANCHOR
    return users


class MaskedNetwork:
    """Over the shown pairs, with attributes A where a side has them:

        Y = (I + Θ + … + Θᴸ)·(X + A_items·W_items)            see `SummedConvolutions`
        mᵤ = Σᵢ exp(Σₖ kinds[k]) · Yᵢ + Aᵤ·W_users             over u's items, and each pair's kinds k
        zᵤ·zᵢ = cos(mᵤ, Yᵢ) / τ + popularity·log(1 + degreesᵢ) + log(1 + degreeᵤ)

    Users have no parameters of their own, so a new user needs no training. Without `intra` all kinds count
    alike. Without `inter` the users read the items' inputs, and not Y.
    """

    def __init__(
        self,
        pairs: MaskedPairs,
        attributes: Inputs,
        *,
        dim: int,
        layers: int,
        conv: str,
        intra: bool,
        inter: bool,
    ) -> None:
        self.pairs, self.attributes, self.intra, self.inter = pairs, attributes, intra, inter
        self.dim, self.taste, width = dim, taste_width(dim), padded(dim)
        (_, n_users), (_, n_items) = pairs.users.degrees.shape, pairs.items.degrees.shape
        dtype = pairs.users.degrees.dtype
        given = attributes[0] is not None, attributes[1] is not None
        self.parameters = Parameters(parameter_shapes(n_items, width, given), dtype)
        self.convolutions = SummedConvolutions(pairs, layers, conv, width)
        self.unit_users = UnitRows((n_users, width), LENGTH, dtype)
        self.unit_items = UnitRows((n_items, width), LENGTH, dtype)

    def forward(self) -> tuple[np.ndarray, np.ndarray]:
        """Z_users and Z_items, padded."""
        value, (user_attributes, item_attributes) = self.parameters.value, self.attributes
        x = value["X"]
        if item_attributes is not None:
            x = x + item_attributes @ value["items.W"][: self.taste]
        y = self.convolutions.forward(x)
        self.sent = y if self.inter else x
        self._table = kind_weights(value["kinds"] * self.intra)
        message = self.pairs.users.weighted(self._table).multiply(self.sent, self.unit_users.out)
        if user_attributes is not None:
            message += user_attributes @ value["users.W"][: self.taste]
        users = user_rows(message, self.pairs.users.degrees[0], self.dim, self.unit_users)
        items = self.unit_items.forward(y)
        if self.taste < self.dim:
            self._log_degrees = np.log1p(self.pairs.items.degrees)
            self._log_degrees -= self._log_degrees.mean(axis=1, keepdims=True)
            self._log_degrees[1:] *= self.intra
            items[:, self.taste] = value["popularity"] @ self._log_degrees / ANCHOR
            items[:, self.taste + 1] = ANCHOR
        return users, items

    def backward(self, d_users: np.ndarray, d_items: np.ndarray) -> None:
        """Sets the gradients, and overwrites its arguments. With T the matrix of exp(Σₖ kinds[k]):

        ∂Y = unit′(∂Z_items) + Tᵀ·∂m         ∂kinds[k] = Σ Tᵤᵢ · (∂mᵤ·Yᵢ) over the pairs of kind k
        """
        gradient, (user_attributes, item_attributes) = self.parameters.gradient, self.attributes
        if self.taste < self.dim:
            gradient["popularity"][:] = self._log_degrees @ d_items[:, self.taste] / ANCHOR
            for matrix in (d_users, d_items, self.unit_users.out, self.unit_items.out):
                matrix[:, self.taste : self.dim] = 0
        d_message, d_y = self.unit_users.backward(d_users), self.unit_items.backward(d_items)
        if user_attributes is not None:
            gradient["users.W"][: self.taste] = user_attributes.T @ d_message
        if self.intra:
            d_table = self.pairs.users.table_gradient(d_message, self.sent)
            gradient["kinds"][:] = (d_table * self._table) @ BITS
        returning, d_x = self.pairs.items.weighted(self._table), gradient["X"]
        if self.inter:
            returning.multiply(d_message, d_y, addend=d_y)
        self.convolutions.backward(d_y, d_x)
        if not self.inter:
            returning.multiply(d_message, d_x, addend=d_x)
        if item_attributes is not None:
            gradient["items.W"][: self.taste] = item_attributes.T @ d_x
