"""The default recipe: hide some pairs in each epoch, and learn to find them from the rest."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.embedding.attributes import encode, encoder_shapes, encoders
from dualhgcn_np.embedding.default import start as starting
from dualhgcn_np.embedding.default.calibration import FADINGS, best_biases, clearly_best
from dualhgcn_np.embedding.default.lessons import Lessons
from dualhgcn_np.embedding.default.settings import DefaultSettings, steps_per_epoch
from dualhgcn_np.embedding.learner import Learner, Trained, Weights, corner
from dualhgcn_np.embedding.validation import ValidationScore
from dualhgcn_np.graph.limits import require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.kernels.vectors import padded
from dualhgcn_np.lazy import lazy
from dualhgcn_np.nn.masked_network import ANCHOR, MaskedNetwork, direction_width, parameter_shapes
from dualhgcn_np.nn.masking import MaskedPairs
from dualhgcn_np.nn.pair_table import PairTable

TREND_AGE = 0.15  # in horizons: a pair of this age counts a quarter towards its item's trend


class MaskedLearner(Learner):
    """Beside the network's parameters it holds `constants`, which the loss does not train:

    linking: whether each type is part of the hypergraph. temperature: τ.
    usual_amount: the scale of the amounts.
    fading: the two powers of `PairTable.fading`.
    biases: in the embeddings, the weights of an item's popularity term and of its trend.
    """

    epsilon = 1e-14  # the loss is a mean, so an item's gradient shrinks as the graph grows
    averaging = 0.92

    def __init__(
        self,
        graph: MultiplexGraph,
        settings: DefaultSettings,
        seed: int,
        start: Trained | None = None,
        training: bool = True,
    ) -> None:
        width, dtype = direction_width(settings.dim), np.dtype(settings.dtype)
        vectors = 3 * graph.n_users + 14 * graph.n_items + 8 * settings.negatives
        require_memory(vectors * padded(settings.dim) * dtype.itemsize + 100 * graph.n_events, "training")
        self.settings, self._shapes = settings, self.weight_shapes(graph, settings)
        given = starting.fresh_constants(graph, settings) if start is None else start.weights
        self.constants = {
            name: given[name].astype(dtype) for name in ("temperature", "usual_amount", "fading", "biases")
        }
        retraining = start and training and settings.epochs  # an update without epochs changes no vector
        linking = starting.earned_links(graph, settings, given) if retraining else given["linking"]
        roles, self._clock = starting.type_roles(graph, settings, linking), settings.clock(graph)
        self.table = PairTable(
            graph, roles.avoided, self._clock, float(self.constants["usual_amount"]), dtype
        )
        self._graph = graph
        self.pairs, self._encoders = (
            MaskedPairs(self.table, roles, settings.base),
            encoders(graph, width, start),
        )
        self.pairs.show_all()
        self.network = MaskedNetwork(
            self.pairs,
            (encode(graph, self._encoders, "users", dtype), encode(graph, self._encoders, "items", dtype)),
            dim=settings.dim,
            layers=settings.layers,
            conv=settings.conv,
            intra=settings.intra,
            inter=settings.inter,
            temperature=float(self.constants["temperature"]),
        )
        self.parameters = self.network.parameters
        self._fade(self.constants["fading"])
        if start is None:
            starting.initialize(self.network, settings, np.random.default_rng(seed))
        else:
            for name, value in self.parameters.value.items():
                corner(value, start.weights[name].shape)[...] = start.weights[name]
        if training:
            starting.wake_unreached(self.network, np.random.default_rng(seed))
            self.lessons, self.steps_per_epoch = Lessons(self.network, settings), steps_per_epoch(graph)
        if start is None:
            starting.audition_types(self.lessons, self.steps_per_epoch, draw_key(seed, 0))

    @staticmethod
    def weight_shapes(graph: MultiplexGraph, settings: DefaultSettings) -> dict[str, tuple[int, ...]]:
        width, n_types = direction_width(settings.dim), len(graph.types)
        given = graph.user_attributes is not None, graph.item_attributes is not None
        shapes = parameter_shapes(graph.n_items, n_types, width, given) | encoder_shapes(graph, width)
        shapes |= {
            "linking": (n_types,),
            "temperature": (),
            "usual_amount": (),
            "fading": (2,),
            "biases": (2,),
        }
        return shapes | {"outgoing": (graph.n_items, width)}

    def weights(self) -> Weights:
        """Call `embeddings` first: `outgoing` is what the items then gave the users."""
        arrays = self.parameters.value | self.constants
        arrays |= {"outgoing": self.network.outgoing, "linking": self.pairs.roles.linking}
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
        return next(self.lessons.steps(1, key))

    def epoch(self, key: int) -> Iterator[float]:
        return self.lessons.steps(self.steps_per_epoch, key)

    def embeddings(self) -> tuple[np.ndarray, np.ndarray]:
        self._show_all()
        return self._rows(np.arange(self.table.shape[0]))

    def validated(self, score: ValidationScore) -> float:
        self._show_all()
        return float(score.by_user(*self._rows(score.users)).mean())

    def _show_all(self) -> None:
        self.pairs.show_all()
        self.network.convolve()

    def _rows(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also sets `_terms`: the popularity term and the trend, centred on the items that have pairs."""
        dim, width = self.settings.dim, self.network.width
        user_rows, items = (z[:, :dim].copy() for z in self.network.forward(users))
        if width < dim:
            terms, linked = np.stack([ANCHOR * items[:, width], self._trend]), self.pairs.items.degrees > 0
            self._terms = terms - terms[:, linked].sum(axis=1, keepdims=True) / max(int(linked.sum()), 1)
            items[:, width] = (self.constants["biases"][:, None] * self._terms).sum(axis=0) / ANCHOR
        return user_rows, items

    @lazy
    def _trend(self) -> np.ndarray:
        """log(1 + an item's pairs), of which old ones count little. Zero without a clock."""
        table = self.table
        if not self._clock:
            return np.zeros(table.shape[1], table.dtype)
        graph, (_, linking, avoided), liked = self._graph, self.pairs.roles, self.pairs.liked
        if not (linking | avoided).all():  # an event of another type must not make its pair recent
            graph = graph.with_events((linking | avoided)[graph.events.types])
            table = PairTable(graph, avoided, self._clock, 0, table.dtype)
            liked = table.count(linking) > 0
        recent = liked / np.square(1 + table.ages / TREND_AGE)
        rows = sp.csr_array((recent, table.pairs.items, table.pairs.starts), table.shape)
        return np.asarray(np.log1p(rows.sum(axis=0)), table.dtype)

    def _fade(self, powers: np.ndarray) -> None:
        if self._clock:
            self.network.messages.shown.fading[:] = self.table.fading(powers)

    def calibrate(self, score: ValidationScore) -> None:
        self._show_all()
        constants = self.constants
        if self.network.width < self.settings.dim:
            constants["biases"][:] = best_biases(
                score, *self._rows(score.users), self._terms, constants["biases"]
            )
        if self._clock:
            choices, scores = list(dict.fromkeys([tuple(constants["fading"]), *FADINGS])), []
            for powers in choices:
                self._fade(np.array(powers))
                scores.append(score.by_user(*self._rows(score.users)))
            constants["fading"][:] = choices[clearly_best(scores)]
            self._fade(constants["fading"])
