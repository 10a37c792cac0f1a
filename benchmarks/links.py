"""The default embeddings under the strict protocol, beside the best baseline of each column."""

import numpy as np

from benchmarks import datasets
from benchmarks.tables import header, row
from dualhgcn_np import DualHGCN, evaluate, load_dataset


def cell(methods: dict[str, dict[str, list[float]]] | None, metric: str) -> str:
    if methods is None:
        return ""
    means = {name: 100 * np.mean(scores[metric]) for name, scores in methods.items()}
    ours, best = means.pop("embeddings"), max(means, key=means.get)
    return f"{ours:.1f} ({best}: {means[best]:.1f})"


def main() -> None:
    arguments = datasets.parser(__doc__, list(datasets.PAPER_FILES)).parse_args()
    header("Dataset", "AUROC", "AUROC, degree-matched", "Item micro-F1")
    for name in arguments.datasets:
        dataset = load_dataset(name, arguments.data)
        scores = evaluate(
            dataset.graph, DualHGCN(), task="links", labels=dataset.item_labels, repeats=3
        ).scores
        columns = ("links", "auroc"), ("links", "matched_auroc"), ("classification", "micro_f1")
        row(name, *(cell(scores.get(task), metric) for task, metric in columns))


if __name__ == "__main__":
    main()
