"""Runs the guides to catalogues and to drugs."""

import csv
from pathlib import Path

import numpy as np

from dualhgcn_np.data.export import write_table
from tests.cli.test_guide import blocks, follow

CATALOGUES, DRUGS = (
    (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")
    for name in ("catalogues", "drugs")
)


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_the_guide_to_drugs_finds_the_targets_and_the_action_of_a_series(run, files):
    rng, series = np.random.default_rng(0), np.arange(121) % 6
    names = np.array([*(f"D{n}" for n in range(120)), "NEW1"])
    bits = (rng.random((6, 256)) < 0.1)[series] ^ (rng.random((121, 256)) < 0.02)
    prints = ["".join(row) for row in bits.astype(int).astype(str)]
    write_table({"drug": names, "fingerprint": prints, "series": [f"s{n}" for n in series]}, "drugs.csv")
    drugs = np.repeat(np.arange(120), 5)
    targets = [f"T{series[drug]}-{rng.integers(8)}" for drug in drugs]
    actions = np.where(series[drugs] % 2, "agonist", "inhibitor")
    write_table({"drug": names[drugs], "target": targets, "action": actions}, "assays.csv")

    session = follow(run, DRUGS, blocks(DRUGS, "python"))
    assert {row["item"][:2] for row in rows_of("targets.csv")} == {"T0"}
    assert {target[:2] for target in session["targets"]["item"]} == {"T0"}
    assert all(
        (float(row["probability"]) > 0.5) == (row["type"] == "inhibitor") for row in rows_of("actions.csv")
    )
    assert Path("drugs.png").stat().st_size


def test_the_guide_to_catalogues_runs(run, files):
    rng, users = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    write_table({"user": users, "item": rng.integers(101, 105, len(users))}, "events.csv")
    session = follow(run, CATALOGUES, blocks(CATALOGUES, "python"))
    assert set(session["fresh"]["item"]) == {"105"}
