"""Each user's very next item, by the protocol of the papers on sequential models.

Items with under five events are dropped, each user's last event is hidden, and all the items that the user
has not had are ranked. The model is given each user's order, and no dates. A log is the file
logs/NAME/events.csv.gz in the data folder, with the columns user, item, type and time. Needs pandas.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.tables import duration, header, median_seconds, row, timed
from dualhgcn_np import MultiplexGraph, Recommender, read_edges
from dualhgcn_np.data.synthetic import generate_shop

K = 10
PUBLISHED = {
    "ml-1m-order": ("SASRec+, as published", 0.3159, 0.1857),  # github.com/antklen/sasrec-bert4rec-recsys23
    "amazon-beauty": ("BSARec, as published", 0.1008, 0.0611),  # github.com/yehjin-shin/BSARec
}


def split(folder: Path, name: str, validation: bool) -> tuple[Any, Any]:
    """The past, and each user's last event. For `validation`, those of the past."""
    events = pd.read_csv(folder / "logs" / name / "events.csv.gz").sort_values("time", kind="stable")
    events = events[events.groupby("item").item.transform("size") >= 5][["user", "item", "type"]]
    events = events.assign(time=events.groupby("user").cumcount())
    if validation:
        events = events[events.user.duplicated(keep="last")]
    earlier = events.user.duplicated(keep="last")
    return events[earlier], events[~earlier]


def measure(graph: MultiplexGraph, visit: Any, last: Any, ranker: bool, seed: int) -> tuple[float, ...]:
    """HR, NDCG, the seconds for the fit and all lists, and those for one visitor's list."""
    model = Recommender(horizon="next", ranker=ranker, random_state=seed)
    lists, seconds = timed(lambda: model.fit(graph).recommend(k=K))
    ranks = last.merge(pd.DataFrame(lists), on=["user", "item"])["rank"]
    visitor_seconds = median_seconds(lambda: model.recommend(visit, K), 101)
    return len(ranks) / len(last), (1 / np.log2(ranks + 1)).sum() / len(last), seconds, visitor_seconds


def main() -> None:
    parser = datasets.parser(__doc__, list(PUBLISHED))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--validation", action="store_true", help="judge on each user's last event but one")
    parser.add_argument("--no-ranker", dest="ranker", action="store_false", help="the dot product alone")
    arguments = parser.parse_args()
    Recommender(horizon="next", random_state=0).fit(generate_shop(200, 100, 2000)).recommend(k=K)  # compiles
    header("Log", "Method", f"HR@{K}", f"NDCG@{K}", "Fit and all lists", "A visitor's list")
    for name in arguments.datasets:
        past, last = split(arguments.data, name, arguments.validation)
        graph, visit = read_edges(past), read_edges(past[past.user == past.user.iloc[0]].tail(20))
        runs = [measure(graph, visit, last, arguments.ranker, seed) for seed in arguments.seeds]
        hits, ndcg, *seconds = np.mean(runs, axis=0)
        ours = "Ours" if arguments.ranker else "Ours, without the ranker"
        row(name, ours, f"{hits:.4f}", f"{ndcg:.4f}", *map(duration, seconds))
        if name in PUBLISHED and not arguments.validation:
            row(name, *PUBLISHED[name], "", "")


if __name__ == "__main__":
    main()
