"""The sequence recipe's training: many small steps, each on a batch of moments."""

import math
from collections.abc import Iterator

import numpy as np

from dualhgcn_np.embedding.attributes import encode, encoder_shapes, encoders
from dualhgcn_np.embedding.features import incidence_features, unit_rows
from dualhgcn_np.embedding.learner import Learner, Trained, Weights, corner
from dualhgcn_np.embedding.sequence.histories import Histories
from dualhgcn_np.embedding.sequence.lessons import RUN, Batch, Lessons
from dualhgcn_np.embedding.sequence.settings import SequenceSettings
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.softmax import Sides
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn import fading
from dualhgcn_np.nn.fading import FadingNetwork, network_shapes
from dualhgcn_np.nn.fading_items import ItemVectors
from dualhgcn_np.nn.parameters import Parameters, glorot
from dualhgcn_np.nn.softmax import Negatives, SoftmaxLoss
from dualhgcn_np.nn.sparse import inverse_power, scaled

MOST_ROWS = 2048  # moments in a step
FEWEST_STEPS = 32  # in an epoch, unless a step would then have under 64 moments
HALF_FREE = 20  # with so many events, an item's freedom is ½
REPLAY = 0.25  # the share of a whole epoch that training on repeats, beside the new moments
SVD = 1.0
XS = 0.4
BLOCK = 256
COOL=.9
AVG=0
BIAS=.5


def parameter_shapes(graph: MultiplexGraph, n_types: int, width: int) -> dict[str, tuple[int, ...]]:
    """All but the items' tables."""
    sides = {"users": graph.user_attributes, "items": graph.item_attributes}
    maps = {f"{side}.W": (width, width) for side, given in sides.items() if given is not None}
    return network_shapes(n_types, width) | maps


def embed_histories(
    parameters: Parameters, dim: int, inputs: np.ndarray, histories: Histories, attributes: np.ndarray | None
) -> np.ndarray:
    """(users, dim), after each user's last event. A user of whom nothing is known meets the biases alone."""
    n_users = len(histories.starts) - 1
    network = FadingNetwork(parameters, max(min(n_users, MOST_ROWS), 1), dim)
    embeddings = np.empty((n_users, dim), inputs.dtype)
    for first in range(0, n_users, MOST_ROWS):
        users = np.arange(first, min(first + MOST_ROWS, n_users))
        z = network.forward(
            histories.latest(users), inputs, None if attributes is None else attributes[users]
        )
        embeddings[users] = z[: len(users), :dim]
    unknown = histories.starts[1:] == histories.starts[:-1]
    embeddings[unknown if attributes is None else unknown & ~attributes.any(axis=1), :-1] = 0
    return embeddings


class SequenceLearner(Learner):
    """Only the `counted` types enter a history: those that the first fit met, and did not avoid."""

    epsilon = 1e-10  # the loss is a mean over a step's moments, so an item's gradient is small
    cooling = 0.5

    def __init__(
        self, graph: MultiplexGraph, settings: SequenceSettings, seed: int, start: Trained | None = None
    ) -> None:
        dim, width, dtype = settings.dim, padded(settings.dim), np.dtype(settings.dtype)
        vectors = 16 * graph.n_items + graph.n_users + 40 * MOST_ROWS + 12 * settings.negatives
        require_memory(vectors * width * dtype.itemsize + 120 * graph.n_events, "training")
        self.cooling, self.averaging = COOL, AVG
        self.settings, self._shapes = settings, self.weight_shapes(graph, settings)
        self.counted = ~settings.avoided(graph) & (
            np.bincount(graph.events.types, minlength=len(graph.types)) > 0
        )
        if start is not None:
            self.counted = np.pad(
                start.weights["counted"] > 0, (0, len(graph.types) - len(start.graph.types))
            )
        self.histories = Histories(graph, self.counted)
        self.lessons = Lessons(self.histories, settings.wanted(graph), graph.n_items)

        tables = {"X": (graph.n_items, width), "own": (graph.n_items, width)}
        self.parameters = Parameters(tables | parameter_shapes(graph, len(graph.types), width), dtype)
        self._encoders = encoders(graph, dim, start)
        self.user_attributes = encode(graph, self._encoders, "users", dtype)
        asked = np.bincount(self.lessons.items, minlength=graph.n_items)
        freedom = ((asked + 1) / (asked + 1 + HALF_FREE)).astype(dtype)
        self.items = ItemVectors(self.parameters, freedom, encode(graph, self._encoders, "items", dtype), dim)
        active = np.bincount(self.histories.events.items, minlength=graph.n_items) > 0
        self.negatives = Negatives(active * (asked + 1.0) ** settings.negative_power, settings.negatives)

        rng, biases = (
            np.random.default_rng(seed),
            BIAS * np.log((asked + 1) / (asked[active].sum() / max(active.sum(), 1) + 1)),
        )
        self.parameters.value["own"][:, dim - 1] = biases / freedom
        self._chances = self.lessons.chances()
        self._per_epoch = math.ceil(self._chances.sum())
        self._rows = min(max(self._per_epoch // FEWEST_STEPS, 64), MOST_ROWS)
        if start is None:
            self._start(graph, rng)
        else:
            self._take_up(start, graph, active, rng)
            self._favour_new_moments(start, graph)
        self.steps_per_epoch = math.ceil(self._per_epoch / self._rows)
        self.network = FadingNetwork(self.parameters, self._rows, dim)
        self.loss = SoftmaxLoss(
            (self._rows, graph.n_items), settings.negatives, dim, dtype, rows_per_block=BLOCK
        )
        self._d_users = aligned_zeros((self._rows, width), dtype)

    def _start(self, graph: MultiplexGraph, rng: np.random.Generator) -> None:
        """At first h is the mean of the messages, and X holds the leading eigenvectors of the items' Θ."""
        value, dim = self.named()[0], self.settings.dim
        pairs = graph.pairs_of(self.counted).T.tocsr()
        rows, columns = (inverse_power(pairs.sum(axis=axis), 0.5) for axis in (1, 0))
        value["X"][:] = incidence_features(
            scaled(pairs, rows, columns, np.float32), "svd", dim, np.float32, rng
        )
        value["X"][:] = XS * (
            SVD * value["X"]
            + (1 - SVD) * unit_rows(rng.standard_normal(value["X"].shape)) * (rows > 0)[:, None]
        )
        value["gates"][:], value["gain"][:] = 1 / len(fading.RATES), 1
        for branch in range(fading.BRANCHES):
            weights = value[f"hidden{branch}.weights"]
            weights[:] = glorot(rng, len(fading.RATES) * dim, dim).reshape(weights.shape)

    def _take_up(
        self, start: Trained, graph: MultiplexGraph, active: np.ndarray, rng: np.random.Generator
    ) -> None:
        """An item with its first events starts among its users' other items, or else anywhere."""
        value, old = self.named()[0], start.weights
        for name, array in value.items():
            corner(array, old[name].shape)[...] = old[name]
        n_old, x = len(old["freedom"]), value["X"]
        value["own"][:n_old] *= (old["freedom"] / self.items.freedom[:n_old])[:, None]
        new = np.flatnonzero(active & ~x.any(axis=1))
        if len(new):
            pairs = graph.pairs_of(self.counted)
            near = pairs[:, new].T @ unit_rows(pairs @ unit_rows(x))
            x[new] = XS * unit_rows(near + 1e-3 * rng.standard_normal(near.shape))

    def _favour_new_moments(self, start: Trained, graph: MultiplexGraph) -> None:
        """An epoch has the runs that end in a new moment, and some others, so that those are not forgotten."""
        before = start.graph.events.users[self.counted[start.graph.events.types]]
        old_ends = self.histories.starts[:-1] + np.bincount(before, minlength=graph.n_users)
        new = self.lessons.ends >= old_ends[self.lessons.users]
        if new.any():
            in_their_runs = new.sum() + RUN // 2 * len(np.unique(self.lessons.users[new]))
            self._per_epoch = min(math.ceil(in_their_runs + REPLAY * self._per_epoch), len(new))
            self._chances[new] = 1e9

    @staticmethod
    def weight_shapes(graph: MultiplexGraph, settings: SequenceSettings) -> dict[str, tuple[int, ...]]:
        n_types, table = len(graph.types), (graph.n_items, settings.dim)
        shapes = parameter_shapes(graph, n_types, settings.dim) | encoder_shapes(graph, settings.dim)
        return (
            shapes
            | dict.fromkeys(("X", "own", "inputs"), table)
            | {"freedom": table[:1], "counted": (n_types,)}
        )

    def weights(self) -> Weights:
        """Call `embeddings` first: it computes `inputs`, from which a visitor is embedded."""
        arrays = self.named()[0] | {"freedom": self.items.freedom, "counted": self.counted}
        arrays["inputs"] = self.items.inputs[:, : self.settings.dim]
        return self._encoders | {name: np.array(array, self.settings.dtype) for name, array in arrays.items()}

    def named(self) -> tuple[Weights, Weights]:
        value, gradient = (
            {name: corner(array, self._shapes[name]) for name, array in arrays.items()}
            for arrays in (self.parameters.value, self.parameters.gradient)
        )
        return value, gradient

    def epoch(self, key: int) -> Iterator[float]:
        rng = np.random.default_rng(key)
        moments = self.lessons.order(self._chances, self._per_epoch, rng)
        for first in range(0, len(moments), self._rows):
            yield self._pass(
                self.lessons.batch(moments[first : first + self._rows]), int(rng.integers(2**62))
            )

    def loss_and_gradient(self, key: int) -> float:
        """The first step of an epoch."""
        return next(self.epoch(key), 0.0)

    def _pass(self, batch: Batch, key: int) -> float:
        items, (users, chains, questions) = self.items, batch
        drawn = self.loss.draw(questions, self.negatives, key)
        reached = np.zeros(len(items.inputs), bool)
        reached[chains.items] = reached[questions.answers.indices] = reached[drawn.items] = True
        items.forward(np.flatnonzero(reached).astype(np.int32))
        attributes = None if self.user_attributes is None else self.user_attributes[users]
        z = self.network.forward(chains, items.inputs, attributes, self.settings.dropout, key)
        d_z = Sides(self._d_users, items.d_outputs)
        loss = self.loss.value_and_gradient(questions, drawn, Sides(z, items.outputs), d_z)
        self.network.backward(d_z.users, items.d_inputs)
        items.backward()
        return loss

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        items, dim = self.items, self.settings.dim
        items.forward(np.arange(len(items.inputs), dtype=np.int32))
        users = embed_histories(self.parameters, dim, items.inputs, self.histories, self.user_attributes)
        return users, items.outputs[:, :dim].copy()
