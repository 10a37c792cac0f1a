"""What users with like attributes have. For a user without events, this is most of what is known."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.embedding.features import unit_rows
from dualhgcn_np.kernels.marks import marks_for
from dualhgcn_np.kernels.walks import State, Step, reach_nodes, spread_weights, take_logs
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
FLOOR = 0.05
START = 1.2  # the weight of a new user's first input before training
OF_USER = "mild nearest", "strict nearest", "crowd"


class Channel(NamedTuple):
    """The share of the neighbours who have the item by a type with any of `bits`, where a neighbour weighs

        cosine^power · (its wanted items)^−degree_power · (its own crowd of lookalikes)^−crowd_power

    with the mild or the `strict` cosine. The last factor makes a series of near copies count as one.
    """

    power: float
    strict: bool = False
    bits: int = WANTED
    degree_power: float = 0.0
    crowd_power: float = 0.0


class Lookalikes(Block):
    name = "lookalikes"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        attributes, self.channels = history.graph.user_attributes, self._chosen_channels()
        names = [" ".join(f"{number:g}" for number in channel) for channel in self.channels]
        self.inputs = (
            dict.fromkeys([*names, *OF_USER], 0.0) if attributes is not None and attributes.width else {}
        )

    def _chosen_channels(self) -> list[Channel]:
        """The first also proposes."""
        return [Channel(power, strict) for power in (4, 12) for strict in (False, True)]

    @lazy
    def _likeness(self) -> Likeness:
        history = self.history
        assert history.graph.user_attributes is not None
        directions = unit_rows(history.vectors.users[:, : history.vectors.directions.shape[1]])
        return Likeness(history.graph.user_attributes, directions, np.diff(history.profiles.pair_starts))

    @lazy
    def _tables(self) -> "_Tables":
        return _Tables(self.history, self.channels)

    def _neighbours(self, queries: Queries) -> tuple[State, Step, np.ndarray]:
        """Each query's neighbours with their shares of the weight, the step to their items, and `OF_USER`."""
        attributes, tables = queries.profiles.graph.user_attributes, self._tables
        assert attributes is not None
        near, cosines = self._likeness.neighbours(
            attributes.terms[queries.rows], queries.selves, NEIGHBOURS, MEMBERS
        )
        sizes, nearest = near.stops - near.starts, largest(near, cosines)
        relative = np.log(cosines / (nearest.repeat(sizes, axis=0) + np.float32(1e-9)) + np.float32(0.02))
        crowds = self._likeness.crowds(near.values) if tables.exponents[3].any() else np.ones(len(relative))
        logs = np.column_stack([relative, tables.log_sizes[near.values], np.log(crowds)]).astype(np.float32)
        weights = np.exp(np.einsum("ij,jk->ik", logs, tables.exponents))
        # The degree stays out of the total, so that a choosy neighbour's items count for more.
        shares = weights * np.exp(-logs[:, 2:3] * tables.exponents[2])
        totals = np.ones((len(sizes), len(self.channels)), np.float32)
        totals[sizes > 0] = np.add.reduceat(shares, near.starts[sizes > 0])
        state = empty_state(near)
        state.weights[:, : len(self.channels)] = weights / totals.repeat(sizes, axis=0)
        state.weights[:, len(self.channels) :] = 0
        step = Step(
            self.history.profiles.by_user[0], np.full(len(sizes), ROW_LIMIT), tables.types, tables.ages
        )
        return state, step, np.column_stack([nearest, np.log1p(totals[:, 0])])

    def propose(self, queries: Queries, allowed: np.ndarray | None) -> np.ndarray:
        (state, step, _), scales = queries.once(self._neighbours), narrowed(self._tables.scales, allowed)
        best = np.empty((len(queries), CANDIDATES), np.int32)
        reach_nodes(len(queries), state, step, queries.known, scales, marks_for(len(scales)), best)
        return best

    def describe(self, queries: Queries, out: State) -> None:
        state, step, of_user = queries.once(self._neighbours)
        spread_weights(len(queries), state, step, marks_for(self.history.graph.n_items), out)
        take_logs(len(queries), out, self._tables.floors)
        sizes = out.nodes.stops - out.nodes.starts
        out.weights[:, len(self.channels) : len(self.inputs)] = of_user.repeat(sizes, axis=0)


class NewUsers(Lookalikes):
    """Many more weightings, for the ranker that has little else."""

    name = "new users"

    def __init__(self, history: History) -> None:
        super().__init__(history)
        for name in list(self.inputs)[:1]:
            self.inputs[name] = START

    def _chosen_channels(self) -> list[Channel]:
        goal = self.history.goal
        types = [LIKED] * (goal.target is not None) + list(roles(goal).values())
        return [
            *(Channel(power, degree_power=0.5, crowd_power=1) for power in (8, 4, 16)),
            *(Channel(power, crowd_power=1) for power in (8, 16)),
            *(Channel(power, strict) for power in (1, 4, 10, 20) for strict in (False, True)),
            *(Channel(power, bits=bits, crowd_power=1) for bits in types for power in (4, 10)),
        ]


class _Tables:
    def __init__(self, history: History, channels: list[Channel]) -> None:
        profiles, clocked = history.profiles, history.goal.clocked
        columns = [
            (c.power * (not c.strict), c.power * c.strict, -c.degree_power, -c.crowd_power) for c in channels
        ]
        self.exponents = np.array(columns, np.float32).T.copy()
        sizes = np.bincount(profiles.pair_users, profiles.had, profiles.graph.n_users) + 1
        self.log_sizes = np.log(sizes / sizes.mean())
        self.types = channel_table([np.arange(256) & c.bits > 0 for c in channels])
        self.ages = channel_table([0.1 + 0.9 * 0.5 ** (LEVEL_AGES * clocked)] * len(channels))
        self.floors, self.scales = (
            channel_table([[FLOOR]], FLOOR),
            np.ones(profiles.graph.n_items, np.float32),
        )
