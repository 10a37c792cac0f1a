"""What users with like attributes have. For a user without events, this is most of what is known."""

import numpy as np

from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.walks import State, Step, reach_nodes, sharpen_weights, spread_weights, take_logs
from dualhgcn_np.lazy import lazy
from dualhgcn_np.ranking.goal import LIKED, WANTED
from dualhgcn_np.ranking.history import History, Queries
from dualhgcn_np.ranking.inputs.block import Block, narrowed
from dualhgcn_np.ranking.inputs.counting import channel_table, empty_state, roles
from dualhgcn_np.ranking.likeness import Likeness, largest
from dualhgcn_np.ranking.profiles import LEVEL_AGES

NEIGHBOURS = 128
MEMBERS = 1024  # read from one term
ROW_LIMIT = 256  # edges read from one neighbour
CANDIDATES = 64
FLOOR = 0.01
OF_USER = "mild nearest", "strict nearest", "crowd"


class Lookalikes(Block):
    """A neighbour weighs a power of its cosine. An input is the weighted share of those who have the item."""

    name = "lookalikes"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        attributes, goal = history.graph.user_attributes, history.goal
        # For each input: the mild (0) or the strict (1) cosine, its power, and the types that count.
        self._channels = {
            f"{name} {power}": (cosine, power, WANTED)
            for power in (4, 1, 12, 32)
            for cosine, name in enumerate(("mild", "strict"))
        }
        types = ({"any": LIKED} if goal.target else {}) | roles(goal)
        self._channels |= {
            f"{name}, {power}": (0, power, bit) for name, bit in types.items() for power in (4, 16)
        }
        useful = attributes is not None and attributes.width
        self.inputs = dict.fromkeys([*self._channels, *OF_USER], 0.0) | {"mild 4": 0.3} if useful else {}

    @lazy
    def _likeness(self) -> Likeness:
        history = self.history
        assert history.graph.user_attributes is not None
        vectors = history.vectors.users
        directions = unit_rows(vectors[:, : history.vectors.directions.shape[1]])
        return Likeness(history.graph.user_attributes, directions, np.diff(history.profiles.pair_starts))

    @lazy
    def _tables(self) -> tuple[np.ndarray, ...]:
        channels, clocked = self._channels.values(), isinstance(self.history.goal.horizon, float)
        return (
            channel_table([(0, power) for _, power, _ in channels]),
            channel_table([np.arange(256) & bits > 0 for *_, bits in channels]),
            channel_table([0.1 + 0.9 * 0.5 ** (LEVEL_AGES * clocked)] * len(channels)),
            channel_table([[FLOOR]], FLOOR),
            np.ones(max(self.history.graph.pairs.shape), np.float32),
        )

    def _neighbours(self, queries: Queries) -> tuple[State, Step, np.ndarray]:
        """Each query's neighbours with their shares of the weight, the step to their items, and `OF_USER`."""
        profiles, (powers, low, high, _, ones), n = queries.profiles, self._tables, len(queries)
        assert profiles.graph.user_attributes is not None
        terms = profiles.graph.user_attributes.terms[queries.rows]
        near, cosines = self._likeness.neighbours(terms, queries.selves, NEIGHBOURS, MEMBERS)
        nearest = largest(near, cosines)
        state, totals = empty_state(near), np.empty((n, powers.shape[1]), np.float32)
        relative = cosines / (nearest.repeat(near.stops - near.starts, axis=0) + np.float32(1e-9))
        state.weights[...] = 1
        state.weights[:, : len(self._channels)] = relative[
            :, [cosine for cosine, *_ in self._channels.values()]
        ].clip(0.07)
        sharpen_weights(n, state, ones, powers, totals)
        step = Step(self.history.profiles.by_user[0], np.full(n, ROW_LIMIT), low, high)
        return state, step, np.column_stack([nearest, totals[:, 0].clip(0)])

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        (state, step, _), ones = queries.once(self._neighbours), self._tables[-1]
        scales, best = (
            narrowed(ones[: self.history.graph.n_items], allowed),
            np.empty((len(queries), CANDIDATES), np.int32),
        )
        reach_nodes(len(queries), state, step, queries.known, scales, marks_for(len(ones)), best)
        return best

    def describe(self, queries: Queries, out: State) -> None:
        (state, step, of_user), (*_, floors, ones) = queries.once(self._neighbours), self._tables
        spread_weights(len(queries), state, step, marks_for(len(ones)), out)
        take_logs(len(queries), out, floors)
        out.weights[:, len(self._channels) :][:, : len(OF_USER)] = of_user.repeat(
            out.nodes.stops - out.nodes.starts, axis=0
        )
