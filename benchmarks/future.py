"""What people do next in real logs: our defaults beside peers that use time. periods.py has the protocol.

All methods use every core, or OMP_NUM_THREADS. Needs pandas, implicit and LightGBM.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import ablation, datasets, processes
from benchmarks.future_peers import GRIDS, simple_peers, two_stage
from benchmarks.periods import K, Lists, Period, last_period
from benchmarks.tables import geometric_mean, header, row, timed
from benchmarks.warming import warm_up
from dualhgcn_np import Recommender

LOGS = "online-retail", "complete-journey", "taobao-noview", "amazon-beauty", "deskdrop", "tmall-2014"
PARTS = "simple", "two-stage", "ours", "command"
LARGE = 300_000  # rows
MODES = {"new": "new items", "any": "any item"}

# For each log: "rows", "users", "ndcg" {method: {mode: NDCG}}, "seconds" {method: seconds} and "peak".
Results = dict[str, dict[str, Any]]


def lists_from(model: Recommender, period: Period) -> Lists:
    tables = {mode: model.recommend(period.users, K, keep_seen=mode == "any") for mode in period.modes}
    return {mode: datasets.lists_of(table, period.users, K) for mode, table in tables.items()}


def ours(period: Period, seeds: list[int], without: tuple[str, ...] = ()) -> tuple[dict[str, float], float]:
    """The mean NDCG by mode, and the median seconds from a data frame to the judged users' lists."""
    table, scores, times = period.past.table(), [], []
    for seed in seeds:
        model = Recommender(target=period.past.target, without=without, random_state=seed)
        lists, seconds = timed(lambda model=model: lists_from(model.fit(table), period))
        scores.append(period.ndcg(lists))
        times.append(seconds)
    return pd.DataFrame(scores).mean().to_dict(), float(np.median(times))


def command(period: Period, seed: int) -> tuple[float, float]:
    """Seconds and peak bytes from a CSV file to the judged users' lists, with a process for each step."""
    with tempfile.TemporaryDirectory() as folder:
        events, model, users, top = (Path(folder) / n for n in ("log.csv", "m.npz", "users.txt", "top.csv"))
        period.past.table().to_csv(events, index=False)
        np.savetxt(users, period.users, "%d")
        target = ["--target", period.past.target] if period.past.target else []
        steps = [processes.dualhgcn("fit", events, "-o", model, "--seed", seed, *target)]
        for mode in period.modes:
            keep = ["--keep-seen"] * (mode == "any")
            steps.append(processes.dualhgcn("recommend", model, "--users-file", users, "-o", top, *keep))
    return sum(seconds for seconds, _ in steps), max(peak for _, peak in steps)


def measure(period: Period, parts: set[str], arguments: argparse.Namespace, result: dict[str, Any]) -> None:
    result.update(rows=len(period.past.events), users=len(period.users))
    ndcg, seconds = result.setdefault("ndcg", {}), result.setdefault("seconds", {})
    if "simple" in parts:
        ndcg.update(simple_peers(period))
    if "two-stage" in parts:
        lists, seconds["Two-stage"] = timed(lambda: two_stage(period))
        ndcg["Two-stage"] = period.ndcg(lists)
    if "ours" in parts:
        ndcg["Ours"], seconds["Ours"] = ours(period, arguments.seeds)
    if "command" in parts:
        seconds["Command"], result["peak"] = command(period, arguments.seeds[0])
    if arguments.ablate:  # with its own baseline, so that a later run cannot mix seeds or versions
        whole = ndcg["Ours"] if "ours" in parts else ours(period, arguments.seeds)[0]
        for name in arguments.ablate:
            without = ours(period, arguments.seeds, (name,))[0]
            result.setdefault("gains", {})[name] = {mode: whole[mode] / without[mode] for mode in whole}


def figures(results: Results) -> pd.DataFrame:
    """NDCG, with a row for each log and mode, and a column for each method."""
    frame = pd.concat({log: pd.DataFrame(result["ndcg"]) for log, result in results.items()})
    frame = frame.reindex(columns=["Ours", "Two-stage", *GRIDS]).rename(index=MODES, level=1)
    return frame.assign(**{"Best simple peer": frame[list(GRIDS)].max(axis=1)})


def cell(value: float, style: str, unit: str = "") -> str:
    return "" if np.isnan(value) else format(value, style) + unit


def print_quality(results: Results) -> None:
    frame = figures(results)
    methods = ["Ours", "Two-stage", *GRIDS]
    ratios = frame["Ours"] / frame[["Two-stage", "Best simple peer"]].max(axis=1, skipna=False)
    header(f"NDCG@{K}", "Lists of", *methods, "Ours to the best peer")
    for (log, mode), scores in frame[methods].iterrows():
        cells = (f"**{s:.4f}**" if s == scores.max() else cell(s, ".4f") for s in scores)
        row(log, mode, *cells, cell(ratios[log, mode], ".3f"))
    row("Geometric mean", *[""] * (len(methods) + 1), cell(geometric_mean(ratios.to_numpy()), ".3f"))


def print_times(results: Results) -> None:
    header(
        "Fit and lists", "Rows of the past", "Users judged", "Two-stage, s", "Ours, s", "Share",
        "Command line, s", "Share", "Peak, GB",
    )  # fmt: skip
    large = []
    for log, result in results.items():
        peer, *own = (result["seconds"].get(name, np.nan) for name in ("Two-stage", "Ours", "Command"))
        cells = [text for seconds in own for text in (cell(seconds, ".1f"), cell(seconds / peer, ".2f"))]
        peak = cell(result.get("peak", np.nan) / 1e9, ".2f")
        row(log, f"{result['rows']:,}", f"{result['users']:,}", cell(peer, ".1f"), *cells, peak)
        large += [np.divide(own, peer)] * (result["rows"] > LARGE)
    if large:
        python, whole = (cell(geometric_mean(shares), ".2f") for shares in np.transpose(large))
        row(f"Geometric mean, over {LARGE:,} rows", "", "", "", "", python, "", whole, "")


def print_gains(results: Results) -> None:
    if gains := {log: pd.DataFrame(result["gains"]) for log, result in results.items() if "gains" in result}:
        frame = pd.concat(gains).dropna(axis=1)
        ablation.print_gains([f"{log}, {mode}" for log, mode in frame.index], frame.to_dict("list"))


def parse() -> argparse.Namespace:
    parser = datasets.parser(__doc__, list(LOGS))
    parser.add_argument("--until", type=float, default=1.0, help="0.9 drops the last tenth of each log first")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--only", nargs="*", choices=PARTS, default=PARTS, help="measure these; with none, only show --json"
    )
    parser.add_argument("--no-peers", action="store_true")
    ablation.add_option(parser)
    parser.add_argument("--json", type=Path, metavar="FILE", help="keeps the figures; a run replaces its own")
    parser.add_argument("--figure", type=Path, metavar="FILE", help="draws them")
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    parts = set(arguments.only) - ({"simple", "two-stage"} if arguments.no_peers else set())
    saved = json.loads(arguments.json.read_text()) if arguments.json and arguments.json.exists() else {}
    results = saved.setdefault(f"until {arguments.until:g}", {})
    if parts & {"ours", "command"}:
        warm_up()
    for name in arguments.datasets if parts or arguments.ablate else ():
        measure(
            last_period(arguments.data, name, arguments.until), parts, arguments, results.setdefault(name, {})
        )
        if arguments.json:
            arguments.json.write_text(json.dumps(saved, indent=1))
    if missing := [name for name in arguments.datasets if name not in results]:
        raise SystemExit(f"there are no saved figures for {', '.join(missing)}")
    results = {name: results[name] for name in arguments.datasets}
    for show in (print_quality, print_times, print_gains):
        show(results)
    if arguments.figure:
        from benchmarks.future_figure import draw

        draw(figures(results), arguments.figure)


if __name__ == "__main__":
    main()
