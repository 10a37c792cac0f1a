"""Floors on real data, a few percent under what the default embeddings reach."""

import numpy as np
import pytest

from benchmarks.datasets import task_of
from dualhgcn_np import DualHGCN, read_edges
from dualhgcn_np.embedding.validation import validation_score


@pytest.mark.parametrize(("name", "floor"), [("dti", 0.41), ("amazon", 0.415)])
def test_half_of_the_pairs_are_found_from_the_others(data_folder, name, floor):
    task = task_of(data_folder, name, 0)
    model = DualHGCN(random_state=0).fit(task.train)
    score = validation_score(task.train, task.train.type_mask(), task.test, 0)
    assert score(model.user_embeddings_, model.item_embeddings_) > floor


def test_the_last_weeks_of_a_shop_are_found_from_its_past(data_folder):
    graph = read_edges(data_folder / "logs" / "online-retail" / "events.csv.gz")
    early = graph.events.times <= np.quantile(graph.events.times, 0.9)
    past, wanted = graph.with_events(early), graph.type_mask("purchase")
    model = DualHGCN(avoid="cancel", epochs=15, random_state=0).fit(past)
    score = validation_score(past, wanted, graph.with_events(~early).pairs_of(wanted), 0)
    assert score(model.user_embeddings_, model.item_embeddings_) > 0.1
