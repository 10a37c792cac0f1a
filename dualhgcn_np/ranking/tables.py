"""Lists as tables of ids."""

import numpy as np

Table = dict[str, np.ndarray]


def list_table(user_ids: np.ndarray, item_ids: np.ndarray, items: np.ndarray, scores: np.ndarray) -> Table:
    """The columns user, item, rank and score, from (users, k) arrays in which −1 is an empty place."""
    user, place = np.nonzero(items >= 0)
    return {
        "user": user_ids[user],
        "item": item_ids[items[user, place]],
        "rank": place + 1,
        "score": scores[user, place],
    }


def popular_items(counts: np.ndarray, k: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The k items with the most edges, and the log of their share of all edges."""
    items = np.arange(len(counts)) if allowed is None else np.flatnonzero(allowed)
    items = items[np.argsort(-counts[items], kind="stable")[:k]]
    return items, np.log((counts[items] + 1) / (counts.sum() + len(counts)))
