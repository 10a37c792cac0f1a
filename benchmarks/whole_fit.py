"""A whole default fit with everyone's lists, beside implicit's ALS at width 64 and 15 iterations.

In Python the two take turns on the same graph. With --from-file, ours goes through the command line from a
CSV file of a generated shop's events, and both are judged on the tenth of the events that came next.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks import datasets, peers, processes
from benchmarks.tables import header, row, timed
from benchmarks.warming import warm_up
from dualhgcn_np import MultiplexGraph, Recommender
from dualhgcn_np.data.synthetic import DAY, generate_shop

INPUTS = {
    "shop": lambda folder: generate_shop(80_000, 20_000, 1_000_000),
    "amazon": lambda folder: datasets.graph_of(datasets.rows_of(folder, "amazon")),
    "half-of-amazon": lambda folder: datasets.task_of(folder, "amazon", 0).train,
}
K, JUDGED_USERS, TUNING_EVENTS = 10, 5000, 100_000
ALS_GRID = tuple(product([3, 30], [3, 10, 30], [np.inf, 20 * DAY]))  # ridge, alpha, half-life


def in_python(graph: MultiplexGraph, repeats: int) -> np.ndarray:
    """The median seconds of our fit, our lists, the fit of ALS and its lists."""
    counts, runs = peers.event_counts(graph), []
    for seed in range(repeats):
        # A copy of the graph, which has derived nothing yet.
        model, fit = timed(lambda seed=seed: Recommender(random_state=seed).fit(replace(graph)))
        lists = timed(model.recommend)[1]
        als, als_fit = timed(lambda: peers.fit_als(counts))
        runs.append((fit, lists, als_fit, peers.als_lists(als, counts, np.arange(graph.n_users))[1]))
    return np.median(runs, axis=0)


def shop_and_future(n_events: int, seed: int) -> tuple[MultiplexGraph, np.ndarray, sp.csr_matrix]:
    """A past of about so many events, a sample of its users, and the items new to them that came next."""
    shop = generate_shop(n_events * 8 // 100, n_events * 2 // 100, int(1.06 * n_events), seed)
    earlier = shop.events.times <= np.quantile(shop.events.times, 0.9)
    past = shop.with_events(earlier)
    future = peers.event_counts(shop.with_events(~earlier).restricted(*past.active)).sign()
    past = past.restricted(*past.active)
    future = sp.csr_matrix(future > peers.event_counts(past).sign())
    users = np.sort(
        np.random.default_rng(0).permutation(np.flatnonzero(future.getnnz(axis=1)))[:JUDGED_USERS]
    )
    return past, users, future[users]


def als_on(past: MultiplexGraph, users: np.ndarray, settings: tuple[float, ...]) -> tuple[np.ndarray, ...]:
    """The users' lists, the seconds of the fit, and those of the lists, scaled to all users."""
    ridge, alpha, half_life = settings
    counts = peers.event_counts(past, 0.5 ** ((past.latest - past.events.times) / half_life))
    model, fit = timed(lambda: peers.fit_als(counts, 64, ridge, alpha))
    top, lists = peers.als_lists(model, counts, users, K)
    return top, fit, lists * past.n_users / len(users)


def best_als_settings(n_events: int) -> tuple[float, ...]:
    past, users, future = shop_and_future(n_events, seed=1)
    return max(
        ALS_GRID, key=lambda settings: datasets.list_scores(als_on(past, users, settings)[0], future)[1]
    )


def from_file(n_events: int, als_settings: tuple[float, ...] | None, folder: Path) -> None:
    past, users, future = shop_and_future(n_events, seed=0)
    events, model, lists = (
        processes.write_events(past, folder / "log.csv"),
        folder / "m.npz",
        folder / "top.csv",
    )

    def report(method: str, top: np.ndarray, fit: float, lists: float, *others: str) -> None:
        times = (f"{seconds:.1f}" for seconds in (fit, lists, fit + lists))
        row(f"{past.n_events:,}", method, *times, *others, f"{datasets.list_scores(top, future)[1]:.4f}")

    fit, fit_peak = processes.dualhgcn("fit", events, "-o", model)
    listing, peak = processes.dualhgcn("recommend", model, "-o", lists)
    table = pd.read_csv(lists, usecols=["user", "item", "rank"])
    table = table[table.user.isin(past.user_ids[users])]
    table = table.assign(user=past.user_index(table.user), item=past.item_index(table.item))
    report("Ours", datasets.lists_of(table, users, K), fit, listing, f"{max(fit_peak, peak) / 1e9:.2f}")
    if als_settings:
        reading = timed(
            lambda: pd.read_csv(events)[["user", "item"]].apply(lambda ids: pd.factorize(ids)[0])
        )[1]
        top, als_fit, als_listing = als_on(past, users, als_settings)
        report("ALS", top, reading + als_fit, als_listing, "")
        row("", "Ours to ALS", "", "", f"{(fit + listing) / (reading + als_fit + als_listing):.2f}×", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", help=f"default, without --from-file: {' '.join(INPUTS)}")
    parser.add_argument("--data", type=Path, default=os.environ.get("DUALHGCN_DATA"), help="for Amazon")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--from-file", type=int, nargs="+", action="extend", default=[], metavar="EVENTS")
    parser.add_argument(
        "--ten-million", dest="from_file", action="append_const", const=10**7, help="--from-file 10000000"
    )
    parser.add_argument("--no-peers", action="store_true", help="for --from-file")
    arguments = parser.parse_args()
    names = arguments.inputs or ([] if arguments.from_file else list(INPUTS))
    if set(names) - set(INPUTS) or (set(names) - {"shop"} and not arguments.data):
        parser.error(f"the inputs are {', '.join(INPUTS)}, and Amazon needs --data")
    warm_up()

    if names:
        header(
            "Input", "Events", "Our fit, s", "Our lists, s", "ALS's fit, s", "ALS's lists, s", "Ours to ALS"
        )
    for name in names:
        graph = INPUTS[name](arguments.data)
        times = in_python(graph, arguments.repeats)
        row(
            name,
            f"{graph.n_events:,}",
            *(f"{s:.2f}" for s in times),
            f"{times[:2].sum() / times[2:].sum():.2f}×",
        )
    if arguments.from_file:
        tuning_events = min(TUNING_EVENTS, max(arguments.from_file))
        settings = None if arguments.no_peers else best_als_settings(tuning_events)
        header("Events", "Method", "Reading and fit, s", "All lists, s", "Both, s", "Peak, GB", f"NDCG@{K}")
        for n_events in arguments.from_file:
            with tempfile.TemporaryDirectory() as folder:
                from_file(n_events, settings, Path(folder))
        print(f"\nNDCG is on items new to the user, for at most {JUDGED_USERS:,} users.")
        if settings:
            print(
                "ALS's lists are timed on those users and scaled to all, and it writes no file. "
                f"It has the best of {len(ALS_GRID)} settings on another shop of {tuning_events:,} events: "
                f"ridge {settings[0]}, alpha {settings[1]}, half-life {settings[2] / DAY:g} days."
            )


if __name__ == "__main__":
    main()
