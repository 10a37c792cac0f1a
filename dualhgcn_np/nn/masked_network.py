"""The default network: learned inputs for the items, summed convolutions, and one weighted message."""

import numpy as np

from dualhgcn_np.kernels.softmax import Sides
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.masking import MaskedPairs
from dualhgcn_np.nn.parameters import Parameters
from dualhgcn_np.nn.propagation import SummedConvolutions, UnitRows, scale
from dualhgcn_np.nn.user_messages import UserMessages

ANCHOR = 2.0  # the constant that meets the other side's bias

Inputs = tuple[np.ndarray | None, np.ndarray | None]  # each side's attributes, (nodes, direction_width)


def direction_width(dim: int) -> int:
    """The last two coordinates carry the biases, where there is room for them."""
    return dim - 2 if dim > 3 else dim


def parameter_shapes(
    n_items: int, n_types: int, width: int, attributes: tuple[bool, bool]
) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {
        "X": (n_items, width),
        "signs": (n_types,),
        "strengths": (n_types,),
        "traits": (2,),
        "popularity": (1 + n_types,),
    }
    return shapes | {
        f"{side}.W": (width, width) for side, has in zip(("users", "items"), attributes, strict=True) if has
    }


def user_rows(message: np.ndarray, degrees: np.ndarray, dim: int, unit: UnitRows) -> np.ndarray:
    users = unit.forward(message)
    if direction_width(dim) < dim:
        users[:, dim - 2], users[:, dim - 1] = ANCHOR, np.log1p(degrees) / ANCHOR
    return users


class MaskedNetwork:
    """Over the shown pairs, with attributes A where a side has them:

        Y = S·X′ + C,  X′ = X + A_items·W_items             C and S are those of `SummedConvolutions`
        mᵤ = Σᵢ wᵤᵢ·Yᵢ + Aᵤ·W_users                          see `UserMessages`
        zᵤ·zᵢ = cos(mᵤ, Yᵢ) / τ + popularity·log(1 + degreesᵢ) + log(1 + degreeᵤ)

    C and A_items·W_items are dear, so several batches of users share them: `convolve`, then `forward` and
    `backward` for each batch. The last `backward` carries all the batches' gradients through those two.

    Users have no parameters of their own, so a new user needs no training. Without `intra` all types count
    alike. Without `inter` the users read X′, and not Y.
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
        temperature: float,
    ) -> None:
        self.pairs, self.attributes, self.inter = pairs, attributes, inter
        self.dim, self.width, table = dim, direction_width(dim), pairs.table
        (n_users, n_items), width, dtype = table.shape, padded(dim), table.dtype
        given = attributes[0] is not None, attributes[1] is not None
        self.parameters = Parameters(parameter_shapes(n_items, table.n_types, width, given), dtype)
        self.messages = UserMessages(table, pairs.roles, pairs.hidden, np.ones(table.size, dtype), intra)
        self.unit_users = UnitRows((n_users, width), temperature**-0.5, dtype)
        self.unit_items = UnitRows((n_items, width), temperature**-0.5, dtype)
        # The users' rows are idle whenever the convolutions run, and are the largest array of all.
        self.convolutions = SummedConvolutions(pairs, layers, conv, self.unit_users.out)
        self._x, self._y, self._described, self._d_context, self._d_described = aligned_zeros(
            (5, n_items, width), dtype
        )
        self._ones = np.ones(n_items, dtype)
        self._columns = np.append(True, np.full(table.n_types, intra))

    def _inputs(self) -> np.ndarray:
        x = self.parameters.value["X"]
        return x if self.attributes[1] is None else scale(x, self._own_rows, self._x, addend=self._described)

    def convolve(self, alone: np.ndarray | None = None) -> None:
        """After each change of the mask. Items marked as `alone` have their attributes, and no row of X."""
        self._own_rows = self._ones if alone is None else self._ones * ~alone
        if (attributes := self.attributes[1]) is not None:
            np.matmul(attributes, self.parameters.value["items.W"][: self.width], out=self._described)
        self._context, self._batches = self.convolutions.forward(self._inputs()), 0

    def forward(self, users: np.ndarray) -> Sides:
        """Z for these users and for all items, padded."""
        value, attributes, x = self.parameters.value, self.attributes[0], self._inputs()
        y = scale(x, self.convolutions.scales, self._y, addend=self._context)
        self.outgoing, self._users = y if self.inter else x, users
        message = self.messages.forward(users, value, self.outgoing, self.unit_users.out[: len(users)])
        if attributes is not None:
            message += attributes[users] @ value["users.W"][: self.width]
        z = Sides(
            user_rows(message, self.pairs.users.degrees[users], self.dim, self.unit_users),
            self.unit_items.forward(y),
        )
        if self.width < self.dim:
            z.items[:, self.width] = self.pairs.log_degrees @ (value["popularity"] * self._columns / ANCHOR)
            z.items[:, self.width + 1] = ANCHOR
        return z

    def backward(self, d_z: Sides, last: bool = True) -> None:
        """Sets the gradients, and overwrites `d_z`. ∂Y = unit′(∂Z_items) + wᵀ·∂m = ∂C."""
        gradient, (user_attributes, item_attributes) = self.parameters.gradient, self.attributes
        if self.width < self.dim:
            gradient["popularity"][:] = (
                self.pairs.log_degrees.T @ d_z.items[:, self.width] * self._columns / ANCHOR
            )
            for matrix in (*d_z, self.unit_users.out[: len(self._users)], self.unit_items.out):
                matrix[:, self.width] = matrix[:, self.width + 1] = 0
        d_message, d_y, d_x = (
            self.unit_users.backward(d_z.users),
            self.unit_items.backward(d_z.items),
            gradient["X"],
        )
        if user_attributes is not None:
            gradient["users.W"][: self.width] = user_attributes[self._users].T @ d_message
        if not self.inter:
            d_x.fill(0)
        self.messages.backward(d_message, gradient, d_y if self.inter else d_x)
        scale(d_y, self.convolutions.scales, d_x, addend=None if self.inter else d_x)
        d_context = self._total(d_y, self._d_context, last)
        if last:
            self.convolutions.backward(d_context, d_x)
        if item_attributes is not None:
            d_described = self._total(d_x, self._d_described, last)
            gradient["items.W"][: self.width] = item_attributes.T @ d_described if last else 0
            scale(d_x, self._own_rows, d_x)
        self._batches += 1

    def _total(self, gradient: np.ndarray, total: np.ndarray, last: bool) -> np.ndarray:
        """The sum of a gradient over the batches since `convolve`."""
        if last and not self._batches:
            return gradient
        return scale(gradient, self._ones, total, addend=total if self._batches else None)
