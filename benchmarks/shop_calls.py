"""Related items, audiences and daily updates on Online Retail's last 30 days, and single requests.

python -m benchmarks.shop_calls [related audience replay requests]
"""

import copy
import tracemalloc

import numpy as np
import scipy.sparse as sp

from benchmarks.datasets import parser
from benchmarks.tables import duration, header, median_seconds, row, timed
from dualhgcn_np import MultiplexGraph, Recommender, read_edges
from dualhgcn_np.data.synthetic import generate_shop
from dualhgcn_np.embedding.validation import list_hits, ndcg
from dualhgcn_np.graph.sorting import begins_run

DAY, DAYS, TARGET = 86_400, 30, "purchase"


def between(log, start, stop):
    return log.with_events((start < log.events.times) & (log.events.times <= stop))


def only_active(graph):
    return graph.restricted(*graph.active)


def purchases(graph, model, by_basket=False):
    """How often each user, or each basket, has each of the model's items. Unknown ones are left out."""
    events = graph.events.take(graph.events.types == graph.type_index(TARGET))
    items = model.graph_.item_index(graph.item_ids, "ignore")[events.items]
    rows, n_rows = model.graph_.user_index(graph.user_ids, "ignore")[events.users], model.graph_.n_users
    if by_basket:
        rows = np.cumsum(begins_run([events.users, events.times])) - 1
        n_rows = rows[-1] + 1
    known = (rows >= 0) & (items >= 0)
    return sp.csr_array((np.ones(known.sum()), (rows[known], items[known])), (n_rows, model.graph_.n_items))


def best(scores, k):
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]


def mean_ndcg(lists, wanted):
    counts = np.diff(wanted.indptr)
    return ndcg(list_hits(lists[counts > 0], wanted[counts > 0]), counts[counts > 0]).mean()


def related(log, model):
    """Four items are drawn from each later basket, and each is asked for the rest of that basket."""
    graph, start = model.graph_, log.latest - DAYS * DAY
    past, later = (purchases(part, model, True).sign() for part in (graph, between(log, start, log.latest)))
    later = later[np.repeat(np.flatnonzero(np.diff(later.indptr) > 1), 4)]
    entries = np.random.default_rng(0).integers(later.indptr[:-1], later.indptr[1:])
    sources, later.data[entries] = later.indices[entries], 0
    later.eliminate_zeros()
    counts = (past.T @ past).toarray()
    cosines = counts / np.sqrt(counts.diagonal() + 1e-9)
    lists = {"`related_items`": graph.item_index(model.related_items()["item"]).reshape(-1, 10)}
    for name, scores in (("Co-purchase counts", counts), ("Their cosine", cosines)):
        np.fill_diagonal(scores, -1)
        lists[name] = best(scores, 10)
    header("The rest of a basket", "NDCG@10")
    for name, top in lists.items():
        row(name, f"{mean_ndcg(top[sources], later):.4f}")


def audience(log, model):
    """For 500 items that at least ten known customers go on to buy. Ties go to the more active customer."""
    graph, past = model.graph_, purchases(model.graph_, model).T.tocsr()
    later = purchases(between(log, log.latest - DAYS * DAY, log.latest), model).T.tocsr()
    items = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(later.indptr) >= 10))[:500]
    ours = model.recommend_users(graph.item_ids[items], 100, keep_seen=True)["user"]
    activity = 1e-6 * past.sum(axis=0)
    header("An item's buyers", "Precision at 100")
    for name, top in [
        ("`recommend_users`", graph.user_index(ours).reshape(-1, 100)),
        ("Its past buyers, by their purchases of it", best(past[items].toarray() + activity, 100)),
        ("The most active customers", best(np.tile(activity, (len(items), 1)), 100)),
    ]:
        row(name, f"{list_hits(top, later[items]).mean():.4f}")


def replay(log, model):
    """An update each day. Every sixth day, it and a fresh fit are judged on the week that follows."""
    model, start, scores, seconds = copy.copy(model), log.latest - DAYS * DAY, [], []
    for day in range(1, DAYS):
        now = start + day * DAY
        if (news := between(log, now - DAY, now)).n_events:
            seconds.append(timed(lambda news=news: model.update(only_active(news)))[1])
        if day % 6 == 5:
            fresh = Recommender(target=TARGET, random_state=0).fit(only_active(between(log, 0, now)))
            scores.append([week_after(log, now, one) for one in (model, fresh)])
    updated, fresh = np.mean(scores, axis=0)
    header("NDCG@10", "Updated daily", "Fitted afresh", "Kept")
    for name, ours, theirs in zip(("New items", "Any item"), updated, fresh, strict=True):
        row(name, f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.1%}")
    print(f"\nAn update takes {duration(np.median(seconds))}.")


def week_after(log, now, model):
    later, had = purchases(between(log, now, now + 7 * DAY), model).sign(), purchases(model.graph_, model)
    users = np.flatnonzero(np.diff(later.indptr))
    new = sp.csr_array(later - later.multiply(had.sign()))
    new.eliminate_zeros()
    return [
        mean_ndcg(model.top_items(users, 10, seen)[0], (later if seen else new)[users])
        for seen in (False, True)
    ]


def requests(log, model):
    """Single requests on Online Retail, and on a generated shop of 80,000 items."""
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    shop = generate_shop(40_000, 80_000, 600_000)
    shop = shop.with_attributes(
        items={"item": shop.item_ids, "brand": [f"b{n % 500}" for n in range(80_000)]}
    )
    large, some = Recommender(target="buy", random_state=0).fit(shop), shop.item_ids[::80].tolist()

    def each(model, **rules):
        users = iter(np.random.default_rng(0).choice(model.user_ids_, 400))
        return median_seconds(lambda: model.recommend(next(users), **rules), 400)

    visit = ["guest"] * 3, model.item_ids_[:3], TARGET
    header("One request", "Median", "Against a plain one")
    row("Online Retail", duration(each(model)), "")
    row(
        "A visitor there",
        duration(median_seconds(lambda: model.recommend(MultiplexGraph.from_edges(*visit)), 200)),
        "",
    )
    for name, rules in {
        "80,000 items": {},
        "One forbidden item": {"forbidden": some[:1]},
        "1,000 allowed items": {"allowed": some},
        "One item of a brand": {"at_most": {"brand": 1}},
        "k = 100": {"k": 100},
    }.items():
        plain, seconds = each(large), each(large, **rules)
        row(name, duration(seconds), f"{seconds / plain:.1f}×")

    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(64, iterations=2, random_state=0)
        als.fit(sp.csr_matrix(shop.pairs), show_progress=False)
        theirs = timed(lambda: als.similar_items(np.arange(8_000), 11))[1] * 10
    print(f"\nRelated items for all: {duration(timed(large.related_items)[1])}.", end=" ")
    print(f"implicit's similar_items, timed on a tenth of them: {duration(theirs)}.")

    items = np.random.default_rng(0).choice(shop.item_ids, 100_000)
    large.update(
        MultiplexGraph.from_edges(["robot"] * len(items), items, "view", shop.latest - np.arange(len(items))),
        0,
    )
    large.recommend("robot")
    tracemalloc.start()
    seconds = timed(lambda: large.explain("robot", items[0]))[1]
    peak = tracemalloc.get_traced_memory()[1]
    print(f"Explaining a user of 100,000 events: {duration(seconds)}, {peak / 1e6:.0f} MB.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (related, audience, replay, requests)}
    arguments = parser(__doc__, list(parts)).parse_args()
    log = read_edges(arguments.data / "logs" / "online-retail" / "events.csv.gz")
    model = Recommender(target=TARGET, random_state=0).fit(
        only_active(between(log, 0, log.latest - DAYS * DAY))
    )
    for name in arguments.datasets:
        parts[name](log, model)
