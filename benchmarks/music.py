"""A generated music service: a log unlike the generated shop, on which no setting was chosen.

It has more items than users, five types, many repeats, amounts, long text ids and tastes that drift.
"""

import numpy as np
import pandas as pd

TYPES = {"play": 0.7, "skip": 0.15, "like": 0.08, "share": 0.04, "save": 0.03}
TRACKS_PER_GENRE, DAYS = 60, 400


def generate_music(n_events: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The events, in the order of time, and the catalogue. Users and tracks grow in step with the events."""
    rng = np.random.default_rng(0)
    n_users, n_genres = n_events // 30, max(n_events // 15 // TRACKS_PER_GENRE, 2)
    n_items = n_genres * TRACKS_PER_GENRE
    users = (n_users * rng.random(n_events) ** 2).astype(int)
    days = np.sort(DAYS * rng.random(n_events) ** 0.7)
    own = rng.integers(n_genres, size=n_users)[users] + (days / 150 + rng.random(n_events)).astype(int)
    genres = np.where(rng.random(n_events) < 0.75, own, rng.zipf(1.5, n_events)) % n_genres
    items = genres * TRACKS_PER_GENRE + (TRACKS_PER_GENRE * rng.random(n_events) ** 3).astype(int)
    user_ids, item_ids = (
        np.array([f"{prefix}:{code:012x}" for code in rng.choice(2**48, size, replace=False)], object)
        for prefix, size in (("listener", n_users), ("track", n_items))
    )
    events = {
        "user": user_ids[users],
        "item": item_ids[items],
        "type": rng.choice(list(TYPES), n_events, p=list(TYPES.values())),
        "time": pd.Timestamp("2022-03-01") + pd.to_timedelta((days * 86_400).astype(int), "s"),
        "amount": rng.integers(1, 400, n_events),
    }
    genre = np.arange(n_items) // TRACKS_PER_GENRE
    words = (rng.zipf(1.3, (n_items, 4)) + genre[:, None] * [0, 0, 7, 7]) % n_items
    catalogue = {
        "item": item_ids,
        "artist": [f"artist{n // 6}" for n in range(n_items)],
        "genre": [f"genre{n}" for n in genre],
        "title": [" ".join(f"word{n}" for n in title) for title in words],
        "tempo": rng.normal(80 + genre % 80, 10).round(1),
    }
    return pd.DataFrame(events), pd.DataFrame(catalogue)
