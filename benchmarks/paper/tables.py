"""The tables of docs/reproduction.md. Each stands between `<!-- table: NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.paper import experiments as runs
from benchmarks.paper.experiments import REPEATS, STUDY_REPEATS, Results, contenders
from benchmarks.paper.runs import DUAL, Run
from dualhgcn_np.data.atomic import atomic_write
from dualhgcn_np.evaluation.scores import METRICS, p_greater, percent

Rows = Sequence[Sequence[str]]

ASYM = f"{DUAL}-asym"
LINK_METRICS, CLASS_METRICS = ("auroc", "auprc"), ("micro_f1", "macro_f1")

# Quoted from the text of the paper: DualHGCN-asym, and the best of its fourteen baselines.
PUBLISHED = {
    ("DTI", "auroc"): ("93.85", "91.86 (BiANE)"),
    ("DTI", "auprc"): ("95.00", "92.84 (BiNE)"),
    ("Alibaba-s", "auroc"): ("87.57", "78.35 (BGNN-adv)"),
    ("Alibaba-s", "auprc"): ("89.02", "80.93 (BGNN-adv)"),
    ("Alibaba-s", "micro_f1"): ("36.43", "29.74 (BGNN)"),
    ("Alibaba-s", "macro_f1"): ("35.73", "22.71 (BGNN)"),
    ("Alibaba", "micro_f1"): ("34.29", ""),
    ("Alibaba", "macro_f1"): ("33.95", ""),
}


def headline(results: Results) -> Rows:
    rows = [
        ["", "Published", "Reproduced", "Reproduced, 10% classifier", "Strict", "Published best baseline"]
    ]
    for (title, metric), (published, baseline) in PUBLISHED.items():
        links = metric in LINK_METRICS
        scores = results.of((runs.LINKS if links else runs.CLASSES)[title])
        strict = percent(results.of(runs.STRICT[title])[metric]) if links else ""
        ours = percent(scores[metric]), percent(scores[f"{metric}_tenth"])
        rows.append([f"{title}, {METRICS[metric]}", published, *ours, strict, baseline])
    return rows


def comparison(results: Results, columns: dict[str, Run], metrics: Sequence[str]) -> Rows:
    """Every method on each dataset, and the test of asym against the best method that is not DualHGCN."""
    table: dict[str, list[str]] = {"": list(columns)}
    for run in columns.values():
        methods = results.beside_simple(run, contenders(run))
        for name, scores in methods.items():
            table.setdefault(name, []).append(" / ".join(_short(scores[metric]) for metric in metrics))
        others = [scores for name, scores in methods.items() if not name.startswith(DUAL)]
        tests = [p_greater(methods[ASYM][m], max((one[m] for one in others), key=sum)) for m in metrics]
        table.setdefault("p, asym against the best baseline", []).append(
            " / ".join(f"{p:.3f}" for p in tests)
        )
    return [[name, *cells] for name, cells in table.items()]


def strict(results: Results) -> Rows:
    metrics = "auroc", "matched_auroc", "recall", "ndcg"
    rows = [["", "", *(METRICS[metric].format(k=10) for metric in metrics)]]
    for title, run in runs.STRICT.items():
        methods = results.beside_simple(run, {ASYM: run, "GCN": replace(run, method="GCN")})
        del methods["pair lookup"]  # no test pair can be looked up
        for name, scores in methods.items():
            rows.append(
                [title if name == ASYM else "", name, *(_short(scores[metric]) for metric in metrics)]
            )
    return rows


def leaks(results: Results) -> Rows:
    rows = [["", *runs.LINKS]]
    for name, columns, fact in (
        ("`paper`: test rows whose pair is in training", runs.LINKS, "leaked"),
        ("`paper`: hidden rows dropped as unseen", runs.LINKS, "dropped"),
        ("`strict`: hidden pairs dropped as unseen", runs.STRICT, "dropped"),
    ):
        shares = ([results.read(run, n)["split"][fact] for n in range(REPEATS)] for run in columns.values())
        rows.append([name, *(f"{np.mean(values):.0%}" for values in shares)])
    return rows


def ablation(results: Results) -> Rows:
    rows = [["", *(METRICS[metric] for metric in LINK_METRICS + CLASS_METRICS)]]
    for name, (links, classes) in runs.ABLATION.items():
        scores = results.of(links, STUDY_REPEATS) | results.of(classes, STUDY_REPEATS)
        rows.append([name, *(_short(scores[metric]) for metric in LINK_METRICS + CLASS_METRICS)])
    return rows


def variants(results: Results, named: dict[str, Run], repeats: int) -> Rows:
    rows = [
        [name, *(_short(results.of(run, repeats)[m]) for m in LINK_METRICS)] for name, run in named.items()
    ]
    return [["", *(METRICS[metric] for metric in LINK_METRICS)], *rows]


def _short(values: Sequence[float]) -> str:
    return f"{100 * np.mean(values):.1f}\u00a0±\u00a0{100 * np.std(values, ddof=1):.1f}"


def markdown(rows: Rows) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_tables(results: Results, page: Path) -> None:
    tables = {
        "headline": headline(results),
        "leaks": leaks(results),
        "links": comparison(results, runs.LINKS, LINK_METRICS),
        "attributes": comparison(results, runs.WITH_ATTRIBUTES, LINK_METRICS),
        "strict": strict(results),
        "classes": comparison(results, runs.CLASSES, CLASS_METRICS),
        "ablation": ablation(results),
        "types": variants(results, runs.TYPES, STUDY_REPEATS),
        "svd": variants(results, runs.SVD, REPEATS),
    }
    text = re.sub(
        r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{markdown(tables[found[2]])}\n{found[3]}",
        page.read_text("utf-8"),
        flags=re.DOTALL,
    )
    with atomic_write(page, "w") as file:
        file.write(text)
