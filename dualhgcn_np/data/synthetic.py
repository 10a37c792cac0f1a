"""A generated shop, for the demo, tests and benchmarks."""

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import object_array
from dualhgcn_np.graph.limits import MAX_EDGES, MAX_NODES, require_at_most, require_memory
from dualhgcn_np.graph.multiplex import MultiplexGraph, from_codes
from dualhgcn_np.graph.sorting import begins_run, sort_order

DEPARTMENTS = ("book", "game", "lamp", "shoe", "tent", "tool", "vase", "wine")
ITEMS_PER_SHELF = 40
START, DAY = 1_704_067_200.0, 86_400.0  # 1 January 2024
DAYS, MINUTE = 90, 60.0
TYPES, BUY = ("view", "cart", "buy"), 2


def generate_shop(
    users: int = 2_000, items: int = 800, edges: int = 40_000, seed: int | None = 0
) -> MultiplexGraph:
    """A shop with exactly these counts, the types view, cart and buy, and times over 90 days.

    Items stand on shelves within departments, which their ids name ("lamp-017"). Each user favours two
    shelves, browses their department, and sometimes follows the crowd. A viewed item may go to the cart and
    then be bought, more often if it is from a favourite shelf. Degrees are skewed on both sides, and every
    node has an edge if `edges` is at least twice users + items.

    Time matters too. Each shelf has a season, and some items are launched and then fade. A user looks along a
    shelf in one session, may buy days after filling the cart, and buys what runs out again. These repeats are
    events beyond `edges`.
    """
    if min(users, items, edges) < 1 or edges > users * items:
        raise InputError("a shop needs at least one user, item and edge, and at most users × items edges")
    require_at_most(max(users, items), MAX_NODES, "nodes on one side")
    require_at_most(edges, MAX_EDGES, "edges")
    require_memory(100.0 * (edges + users + items), "this shop")
    rng = np.random.default_rng(seed)
    shop = _Shop(users, items, rng)

    # Draw distinct views until their funnels give enough edges.
    first = shop.covering_views()
    keys, rounds = first, 0
    while len(keys) < 0.85 * edges:
        wanted = int(0.95 * edges) - len(keys) + 16
        drawn = shop.views(wanted) if rounds < 8 else rng.integers(users * items, size=2 * wanted)
        keys, rounds = _distinct(np.concatenate([keys, drawn])), rounds + 1
    priority = rng.random(len(keys), np.float32)
    priority[np.searchsorted(keys, first)] -= 1
    user, item = np.divmod(keys[np.argsort(priority)], items)

    liked = (shop.favourites[user] == shop.shelf_of[item, None]).any(axis=1)
    luck = rng.random(len(user)) / np.where(liked, 1.0, 0.3)
    steps = 1 + (luck < 0.40) + (luck < 0.22)
    while steps.sum() < edges:  # by chance, in a tiny shop
        steps[np.argmin(steps)] = 3
    pair = np.repeat(np.arange(len(user)), steps)[:edges]
    step = np.arange(edges) - (np.cumsum(steps) - steps)[pair]
    viewed = shop.view_times(user, item)
    carted = viewed + rng.uniform(0.5, 2, len(user)) * MINUTE
    later = carted + rng.exponential(2 * DAY, len(user)) * (rng.random(len(user)) < 0.5) + 10 * MINUTE
    bought = np.where(later < DAYS * DAY, later, carted + 10 * MINUTE)
    again, moments = shop.repeats(pair[step == BUY], item, bought)
    times = START + np.floor(np.append(np.stack([viewed, carted, bought])[step, pair], moments))
    pair, step = np.append(pair, again), np.append(step, np.full(len(again), BUY))
    departments = np.array(DEPARTMENTS, object)[shop.department_of[shop.shelf_of]].tolist()
    return from_codes(
        (_names(["user"] * users), user[pair]),
        (_names(departments), item[pair]),
        (TYPES, step),
        times,
        dated=True,
    )


def _names(prefixes: list[str]) -> np.ndarray:
    digits = len(str(len(prefixes)))
    return object_array([f"{prefix}-{str(n).zfill(digits)}" for n, prefix in enumerate(prefixes, 1)])


def _distinct(keys: np.ndarray) -> np.ndarray:
    keys.sort()
    return np.asarray(keys[begins_run([keys])])


class _Shop:
    """Favourites, popularity and seasons. A view is the key user × items + item."""

    def __init__(self, users: int, items: int, rng: np.random.Generator) -> None:
        self.users, self.items, self.rng = users, items, rng
        shelves = min(items, max(len(DEPARTMENTS), items // ITEMS_PER_SHELF))
        self.shelf_of = np.arange(items) * shelves // items
        self.department_of = np.arange(shelves) * len(DEPARTMENTS) // shelves
        self.shelf_starts = np.searchsorted(self.shelf_of, np.arange(shelves + 1))
        self.department_starts = np.searchsorted(self.department_of, np.arange(len(DEPARTMENTS) + 1))
        self.favourites = rng.integers(shelves, size=(users, 2), dtype=np.int32)
        activity = rng.lognormal(0, 0.8, users)
        self.activity = activity / activity.sum()

    def _skewed(self, low: np.ndarray, high: np.ndarray, power: int) -> np.ndarray:
        """A number in [low, high), with the first ones the most likely."""
        return np.asarray(low + ((high - low) * self.rng.random(len(low)) ** power).astype(np.int64))

    def _on_shelf(self, shelf: np.ndarray) -> np.ndarray:
        return self._skewed(self.shelf_starts[shelf], self.shelf_starts[shelf + 1], 2)

    def views(self, count: int) -> np.ndarray:
        user = np.repeat(np.arange(self.users), self.rng.multinomial(count, self.activity))
        mood = self.rng.random(count)
        shelf = self.favourites[user, ((mood > 0.45) & (mood < 0.7)).astype(np.int8)]
        browsing, crowd = mood >= 0.7, mood >= 0.9
        department = self.department_of[shelf[browsing]]
        department[crowd[browsing]] = self.rng.choice(self.department_of, crowd.sum())
        starts = self.department_starts
        shelf[browsing] = self._skewed(starts[department], starts[department + 1], 3)
        return np.asarray(user * self.items + self._on_shelf(shelf))

    def covering_views(self) -> np.ndarray:
        """One view for each user, and one for each item by a fan of its shelf or of the next."""
        by_user = np.arange(self.users) * self.items + self._on_shelf(self.favourites[:, 0])
        fans = np.argsort(self.favourites[:, 0], kind="stable")
        starts = np.searchsorted(self.favourites[fans, 0], np.arange(len(self.shelf_starts)))
        fan = fans[self._skewed(starts[self.shelf_of], starts[self.shelf_of + 1], 1) % self.users]
        return _distinct(np.concatenate([by_user, fan * self.items + np.arange(self.items)]))

    def view_times(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Seconds since the shop opened, for each pair."""
        rng, last = self.rng, DAYS * DAY - 120 * MINUTE
        order = sort_order([user, item])
        user, item = user[order], item[order]
        shelf = self.shelf_of[item]
        begins = begins_run([user, shelf]) | (rng.random(len(user)) < 0.2)
        session, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
        seasons = rng.uniform(0, last, len(self.department_of))[shelf[firsts]]
        spread = np.where(rng.random(len(firsts)) < 0.5, 10 * DAY, 100 * DAY)
        starts = (seasons + spread * rng.standard_normal(len(firsts))) % last
        times = starts[session] + 3 * MINUTE * np.minimum(np.arange(len(user)) - firsts[session], 30)
        launches = np.where(rng.random(self.items) < 0.2, rng.uniform(0, last - 3 * DAY, self.items), 0)[item]
        since_launch = rng.exponential(7 * DAY, len(user)) % (last - launches)
        times[order] = np.where(launches > 0, launches + since_launch, times)
        return np.asarray(times)

    def repeats(
        self, pairs: np.ndarray, item: np.ndarray, bought: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pair and the time of each further purchase. A quarter of the items run out in 2 to 4 weeks."""
        rng = self.rng
        lasts = np.where(rng.random(self.items) < 0.25, rng.uniform(14, 28, self.items) * DAY, np.inf)
        gaps = lasts[item[pairs], None] * rng.uniform(0.8, 1.2, (len(pairs), 4))
        times = bought[pairs, None] + gaps.cumsum(axis=1)
        rows, nth = np.nonzero(times < DAYS * DAY)
        return pairs[rows], times[rows, nth]
