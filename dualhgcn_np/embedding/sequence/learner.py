"""The sequence recipe's training: many small steps, each on a batch of moments."""

import math
from collections.abc import Iterator

import numpy as np

from dualhgcn_np.embedding.attributes import encode, encoder_shapes, encoders
from dualhgcn_np.embedding.learner import Learner, Trained, Weights, corner
from dualhgcn_np.embedding.sequence.histories import Histories, embed_histories
from dualhgcn_np.embedding.sequence.lessons import Batch, Lessons
from dualhgcn_np.embedding.sequence.settings import SequenceSettings
from dualhgcn_np.embedding.sequence.starting import start_afresh, start_from
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.softmax import Sides
from dualhgcn_np.kernels.vectors import aligned_zeros, padded
from dualhgcn_np.nn.fading import FadingNetwork, network_shapes
from dualhgcn_np.nn.fading_items import ItemVectors
from dualhgcn_np.nn.parameters import Parameters
from dualhgcn_np.nn.softmax import Negatives, SoftmaxLoss

MOST_ROWS = 2048  # moments in a step
FEWEST_STEPS = 32  # in an epoch, unless a step would then have under 64 moments
MANY_NEW = 0.15  # an update with this share of new moments takes its full steps
ROWS_PER_DRAW = 256  # moments that share their negatives


def parameter_shapes(graph: MultiplexGraph, width: int) -> dict[str, tuple[int, ...]]:
    """All but the items' tables."""
    sides = {"users": graph.user_attributes, "items": graph.item_attributes}
    maps = {f"{side}.W": (width, width) for side, given in sides.items() if given is not None}
    return network_shapes(len(graph.types), width) | maps


class SequenceLearner(Learner):
    """Only the `counted` types enter a history: those of the first fit's graph that are not avoided."""

    epsilon = 1e-10  # the loss is a mean over a step's moments, so an item's gradient is small
    warming, cooling = 0.1, 0.9

    def __init__(
        self, graph: MultiplexGraph, settings: SequenceSettings, seed: int, start: Trained | None = None
    ) -> None:
        dim, width, dtype = settings.dim, padded(settings.dim), np.dtype(settings.dtype)
        vectors = 17 * graph.n_items + graph.n_users + 40 * MOST_ROWS + 12 * settings.negatives + 60 * width
        require_memory(vectors * width * dtype.itemsize + 120 * graph.n_events, "training")
        self.settings, self._shapes = settings, self.weight_shapes(graph, settings)
        self.counted = ~settings.avoided(graph)
        if start is not None:
            self.counted[:] = False
            self.counted[: len(start.graph.types)] = start.weights["counted"]
        self.histories = Histories(graph, self.counted)
        self.sampled = (*self.histories.events[:3], self.histories.later)
        self.lessons = Lessons(self.histories, settings.wanted(graph), graph.n_items)
        self._rows = min(max(self.lessons.per_epoch // FEWEST_STEPS, 64), MOST_ROWS)
        if start is not None:
            old = start.graph.events
            had = np.bincount(old.users[self.counted[old.types]], minlength=graph.n_users)
            # A few new moments must not shake what many have taught.
            self.pace = float(np.clip(math.sqrt(self.lessons.favour_after(had) / MANY_NEW), 1 / 3, 1))
        self.steps_per_epoch = math.ceil(self.lessons.per_epoch / self._rows)

        tables = dict.fromkeys(("X", "own"), (graph.n_items, width))
        self.parameters = Parameters(tables | parameter_shapes(graph, width), dtype)
        self._encoders = encoders(graph, dim, start)
        self.user_attributes = encode(graph, self._encoders, "users", dtype)
        counts = np.bincount(self.lessons.items, minlength=graph.n_items)
        self.items = ItemVectors(self.parameters, counts, encode(graph, self._encoders, "items", dtype), dim)
        self.network = FadingNetwork(self.parameters, self._rows, dim)
        pairs, rng = graph.pairs_of(self.counted), np.random.default_rng(seed)
        if start is None:
            start_afresh(self.named()[0], pairs, rng)
        else:
            start_from(start.weights, self.named()[0], self.items.freedom, pairs, rng)

        active = np.bincount(pairs.indices, minlength=graph.n_items) > 0
        self.negatives = Negatives(active * (counts + 1.0) ** settings.negative_power, settings.negatives)
        self.loss = SoftmaxLoss((self._rows, graph.n_items), settings.negatives, dim, dtype, ROWS_PER_DRAW)
        self._d_users = aligned_zeros((self._rows, width), dtype)

    @staticmethod
    def weight_shapes(graph: MultiplexGraph, settings: SequenceSettings) -> dict[str, tuple[int, ...]]:
        n_types, table = len(graph.types), (graph.n_items, settings.dim)
        shapes = parameter_shapes(graph, settings.dim) | encoder_shapes(graph, settings.dim)
        shapes |= dict.fromkeys(("X", "own", "inputs"), table)
        return shapes | {"freedom": (graph.n_items,), "counted": (n_types,)}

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
        moments = self.lessons.order(rng)
        for first in range(0, len(moments), self._rows):
            batch = self.lessons.batch(moments[first : first + self._rows])
            yield self._pass(batch, int(rng.integers(2**62)))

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
        users = embed_histories(self.histories, self.network, items.inputs, self.user_attributes)
        return users, items.outputs[:, :dim].copy()
