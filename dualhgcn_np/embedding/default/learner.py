"""The default recipe: hide some pairs in each epoch, and learn to find them from the rest."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.kinds import BITS, assign_kinds, coded_pairs, wanted_bits
from dualhgcn_np.embedding.attributes import encode, encoder_shapes, encoders
from dualhgcn_np.embedding.default.settings import DefaultSettings
from dualhgcn_np.embedding.features import incidence_features, unit_rows
from dualhgcn_np.embedding.learner import Learner, Trained, Weights, corner
from dualhgcn_np.embedding.validation import ValidationScore
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.softmax import Questions, Sides, Spans
from dualhgcn_np.kernels.vectors import aligned_zeros, padded, padded_copy
from dualhgcn_np.nn.masked_network import (
    LENGTH,
    MaskedNetwork,
    kind_weights,
    parameter_shapes,
    taste_width,
    user_rows,
)
from dualhgcn_np.nn.masking import MaskedPairs
from dualhgcn_np.nn.propagation import UnitRows
from dualhgcn_np.nn.softmax import Negatives, SoftmaxLoss
from dualhgcn_np.nn.sparse import inverse_power, scaled

STARTING_POPULARITY = 0.5
EMPHASES = 1.0, 0.8, 0.6, 0.4, 0.2, 1.3


def _pair_weights(settings: DefaultSettings) -> np.ndarray:
    """By code. The union has a hyperedge for each type, so there a pair counts once for each of its kinds."""
    return np.asarray(BITS.sum(axis=1) if settings.base == "union" else BITS.any(axis=1))


class MaskedLearner(Learner):
    """`emphasis` scales the items' biases in the embeddings, but not in the loss. Validation sets it."""

    epsilon = 1e-14  # the loss is a mean, so an item's gradient shrinks as the graph grows
    averaging = 0.92

    def __init__(
        self, graph: MultiplexGraph, settings: DefaultSettings, seed: int, start: Trained | None = None
    ) -> None:
        width, taste, dtype = padded(settings.dim), taste_width(settings.dim), np.dtype(settings.dtype)
        vectors = 3 * graph.n_users + 10 * graph.n_items + 8 * settings.negatives
        require_memory(vectors * width * dtype.itemsize + 50 * graph.pairs.nnz, "training")
        self.settings, self._shapes = settings, self.weight_shapes(graph, settings)
        self.kinds = assign_kinds(
            graph,
            settings.target and graph.types[settings.wanted(graph).argmax()],
            start and start.weights["type_kinds"],
        )
        self.emphasis = 1.0 if start is None else float(start.weights["emphasis"])
        self.pairs = MaskedPairs(coded_pairs(graph, self.kinds), _pair_weights(settings), dtype)
        self._encoders = encoders(graph, taste, start)
        self.network = MaskedNetwork(
            self.pairs,
            (encode(graph, self._encoders, "users", dtype), encode(graph, self._encoders, "items", dtype)),
            dim=settings.dim,
            layers=settings.layers,
            conv=settings.conv,
            intra=settings.intra,
            inter=settings.inter,
        )
        self.parameters = self.network.parameters
        value = self.parameters.value
        if start is None:
            value["X"][:, :taste] = self._starting_inputs(replace(settings, dim=taste), seed)
            value["popularity"][0] = STARTING_POPULARITY
        else:
            for name in value:
                corner(value[name], start.weights[name].shape)[...] = start.weights[name]
            self._wake_unreached(np.random.default_rng(seed))
        self.loss = SoftmaxLoss(graph.pairs.shape, settings.negatives, settings.dim, dtype)
        known = graph.pairs_of(settings.wanted(graph))
        bounds = known.indptr.astype(np.int64)
        self._known = Spans(bounds[:-1], bounds[1:], known.indices)
        self._d_z = Sides(*(aligned_zeros((n, width), dtype) for n in graph.pairs.shape))

    def _wake_unreached(self, rng: np.random.Generator) -> None:
        """New items start from what their neighbours send. If that is nothing, no gradient comes either."""
        x, taste, linked = (
            self.parameters.value["X"],
            self.network.taste,
            np.diff(self.pairs.items.indptr) > 0,
        )
        if not x[linked].any(axis=1).all():
            unreached = linked & ~self.embeddings()[1][:, :taste].any(axis=1)
            x[unreached, :taste] = unit_rows(rng.standard_normal((unreached.sum(), taste)))

    def _starting_inputs(self, settings: DefaultSettings, seed: int) -> np.ndarray:
        users, items = self.pairs.users, self.pairs.items
        shape = len(items.indptr) - 1, len(users.indptr) - 1
        matrix = sp.csr_array((np.ones(len(items.indices), np.float32), items.indices, items.indptr), shape)
        if settings.init == "svd":  # of D^-½·H·B^-½, whose singular vectors are the eigenvectors of Θ
            rows, columns = (inverse_power(np.diff(side.indptr), 0.5) for side in (items, users))
            matrix = scaled(matrix, rows, columns, np.float32)
        return incidence_features(
            matrix, settings.init, settings.dim, settings.dtype, np.random.default_rng(seed)
        )

    @staticmethod
    def weight_shapes(graph: MultiplexGraph, settings: DefaultSettings) -> dict[str, tuple[int, ...]]:
        taste = taste_width(settings.dim)
        given = graph.user_attributes is not None, graph.item_attributes is not None
        shapes = parameter_shapes(graph.n_items, taste, given) | encoder_shapes(graph, taste)
        return shapes | {"sent": (graph.n_items, taste), "type_kinds": (len(graph.types),), "emphasis": ()}

    def weights(self) -> Weights:
        """Call `embeddings` first: `sent` is what the items then sent to the users."""
        arrays = self.parameters.value | {"sent": self.network.sent, "type_kinds": self.kinds}
        arrays["emphasis"] = np.array(self.emphasis)
        return self._encoders | {
            name: np.array(corner(array, self._shapes[name]), self.settings.dtype)
            for name, array in arrays.items()
        }

    def named(self) -> tuple[Weights, Weights]:
        value, gradient = (
            {name: corner(array, self._shapes[name]) for name, array in arrays.items()}
            for arrays in (self.parameters.value, self.parameters.gradient)
        )
        return value, gradient

    def loss_and_gradient(self, key: int) -> float:
        self.pairs.hide(self.settings.dropout, wanted_bits(self.settings.target), key)
        z = Sides(*self.network.forward())
        self._d_z.items.fill(0)
        questions = self._questions()
        loss = self.loss.value_and_gradient(
            questions, self.loss.draw(questions, self._negatives(), key), z, self._d_z
        )
        self.network.backward(*self._d_z)
        return loss

    def _questions(self) -> Questions:
        """Each of a user's n hidden items weighs 1/√n, so that busy users do not drown the others."""
        rows = self.pairs.users
        starts, (stops, hidden) = rows.indptr[:-1], rows.hidden
        counts = (stops - starts) * (rows.degrees[0] > 0)
        weights = np.maximum(counts, 1.0) ** -0.5
        return Questions(
            Spans(starts, starts + counts, hidden), self._known, weights / max(weights @ counts, 1)
        )

    def _negatives(self) -> Negatives:
        degrees, share = self.pairs.items.degrees[0], np.clip(self.settings.positive_weight, 1e-6, 1 - 1e-6)
        chances = np.power(degrees, self.settings.negative_power, dtype=float) * (degrees > 0)
        return Negatives(chances, self.settings.negatives, odds=(1 - share) / share)

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        self.pairs.hide(0.0, 0, 0)
        users, items = (z[:, : self.settings.dim].copy() for z in self.network.forward())
        return users, emphasized(items, self.emphasis)

    def calibrate(self, score: ValidationScore) -> None:
        users, items = self.embeddings()
        scores = [score.by_user(users, emphasized(items.copy(), e)) for e in EMPHASES]
        gains = np.array(scores) - scores[0]
        self.emphasis = EMPHASES[
            (gains.mean(axis=1) - gains.std(axis=1) / (2 * np.sqrt(gains.shape[1]))).argmax()
        ]


def emphasized(items: np.ndarray, factor: float) -> np.ndarray:
    """Scales the biases in the items' embeddings, in place."""
    items[:, taste_width(items.shape[1]) : -1] *= factor
    return items


def fold_in(
    weights: Weights, settings: DefaultSettings, coded: sp.csr_array, inputs: np.ndarray | None
) -> np.ndarray:
    """Embeddings for users with the `coded` pairs and encoded attributes, while every item stays as it is."""
    matrix = sp.csr_array(
        (kind_weights(weights["kinds"])[coded.data], coded.indices, coded.indptr), coded.shape
    )
    message = np.zeros((coded.shape[0], settings.dim), settings.dtype)
    message[:, : taste_width(settings.dim)] = matrix @ weights["sent"]
    if inputs is not None:
        message[:, : taste_width(settings.dim)] += inputs @ weights["users.W"]
    matrix.data = _pair_weights(settings)[coded.data].astype(settings.dtype)
    message = padded_copy(message)
    users = user_rows(
        message, matrix.sum(axis=1), settings.dim, UnitRows(message.shape, LENGTH, message.dtype)
    )
    return users[:, : settings.dim].copy()
