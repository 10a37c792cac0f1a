"""Which runs the paper's experiments need, and how their results are read back."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.paper.networks import NETWORKS
from benchmarks.paper.runs import DUAL, SIMPLE, Run
from dualhgcn_np.embedding.paper.settings import PAPER

REPEATS, STUDY_REPEATS = 5, 3
DATASETS = {"dti": "DTI", "amazon": "Amazon", "alibaba-s": "Alibaba-s", "alibaba": "Alibaba"}


def changed(run: Run, **settings: Any) -> Run:
    """Settings that are the preset's own are left out, so that equal runs are done once."""
    return replace(
        run, settings=tuple(item for item in settings.items() if item[1] != getattr(PAPER, item[0]))
    )


def contenders(run: Run) -> dict[str, Run]:
    """Every method that is trained, on the data and task of `run`."""
    ours = {f"{DUAL}-{conv}": changed(run, conv=conv) for conv in ("asym", "sym")}
    return ours | {name: replace(run, method=name) for name in NETWORKS}


LINKS = {title: Run(name) for name, title in DATASETS.items()}
WITH_ATTRIBUTES = {
    "Amazon, both sides": Run("amazon", attributes=True),
    "Alibaba, users only": Run("alibaba", attributes=True),
}
STRICT = {title: Run(name, "strict") for name, title in DATASETS.items()}
CLASSES = {DATASETS[name]: Run(name, "classes") for name in ("alibaba-s", "alibaba")}
SVD = {title: changed(LINKS[title], init="svd") for title in ("DTI", "Alibaba-s")}

MESSAGES = {
    "both messages": {},
    "inter only": {"intra": False},
    "intra only": {"inter": False},
    "neither": {"intra": False, "inter": False},
}
ABLATION = {
    name: (changed(LINKS["Alibaba-s"], **settings), changed(CLASSES["Alibaba-s"], **settings))
    for name, settings in MESSAGES.items()
}
TYPES = {"all types": LINKS["Alibaba-s"]} | {f"type {t} alone": Run("alibaba-s", only_type=t) for t in "012"}
SPARSITY = {share: Run("alibaba-s", deleted=share) for share in (0.0, 0.2, 0.4, 0.6, 0.8)}
SENSITIVITY = {
    name: {value: changed(LINKS["DTI"], **{name: value}) for value in values}
    for name, values in {
        "negatives": (1, 2, 3, 5),
        "layers": (1, 2, 3, 4),
        "positive_weight": (0.1, 0.3, 0.5, 0.7, 0.9),
    }.items()
}
MAP = Run("alibaba-s", "map")


def all_runs() -> list[Run]:
    """Each run once, the headline figures first."""
    return list(dict.fromkeys(replace(run, repeat=n) for run, repeats in _wanted() for n in range(repeats)))


def _wanted() -> Iterator[tuple[Run, int]]:
    compared = [*LINKS.values(), *CLASSES.values(), *WITH_ATTRIBUTES.values()]
    main = [*compared, *STRICT.values(), *SVD.values()]
    main += [replace(run, method=SIMPLE) for run in (*compared, *STRICT.values())]
    main += [one for run in compared for one in contenders(run).values()]
    main += [replace(run, method="GCN") for run in STRICT.values()]
    yield from ((run, REPEATS) for run in main)
    studies = [*(run for runs in ABLATION.values() for run in runs), *TYPES.values()]
    studies += [replace(run, method=method) for run in SPARSITY.values() for method in (DUAL, "GCN", SIMPLE)]
    studies += [run for runs in SENSITIVITY.values() for run in runs.values()]
    yield from ((run, STUDY_REPEATS) for run in studies)
    yield MAP, 1


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, run: Run, repeat: int = 0) -> Any:
        return json.loads(replace(run, repeat=repeat).file(self.folder).read_text())

    def scores(self, run: Run, repeats: int = REPEATS) -> dict[str, dict[str, list[float]]]:
        """method → metric → a value for each repeat."""
        results = [self.read(run, repeat)["scores"] for repeat in range(repeats)]
        return {
            method: {metric: [result[method][metric] for result in results] for metric in metrics}
            for method, metrics in results[0].items()
        }

    def of(self, run: Run, repeats: int = REPEATS) -> dict[str, list[float]]:
        """metric → values, for a run of one method."""
        return self.scores(run, repeats)[run.method]

    def beside_simple(
        self, run: Run, trained: dict[str, Run], repeats: int = REPEATS
    ) -> dict[str, dict[str, list[float]]]:
        """The `trained` methods, then the simple baselines on the data and task of `run`."""
        rows = {name: self.of(one, repeats) for name, one in trained.items()}
        return rows | self.scores(replace(run, method=SIMPLE), repeats)
