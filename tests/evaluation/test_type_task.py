import numpy as np
import pytest

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.evaluation.type_task import draw_calibration, score_types, type_metrics


@pytest.fixture(scope="module")
def result():
    """Four times in five the type follows the two ends' parities, so no honest method is right more often."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((80, 60)) < 0.6)
    types = (users + items + (rng.random(len(users)) < 0.2)) % 2
    return score_types(MultiplexGraph.from_edges(users, items, types), 0.25, 0)


def test_metrics_by_hand():
    probabilities = np.array([[0.9, 0.6], [0.25, 0.75], [0.72, 0.28]])
    metrics = type_metrics(probabilities, np.array([[1, 1], [1, 0], [1, 0]], bool))
    assert metrics == pytest.approx(
        {
            "accuracy": 2 / 4,
            "log_loss": -np.log([0.6, 0.4, 0.25, 0.72]).mean(),
            "calibration_error": (0.1 + (0.75 + 0.72 - 1)) / 3,
        }
    )


def test_the_model_beats_the_shares_without_seeing_the_answers(result):
    model, *baselines = result.scores.values()
    assert 650 < result.pairs < 800
    assert 0.75 < model["accuracy"] < 0.85 and model["calibration_error"] < 0.1
    assert all(baseline["log_loss"] > 0.68 for baseline in baselines)


def test_the_plot_shows_what_came_true(result):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    draw_calibration(axes, [result, result])
    given, observed = axes.containers[-1].lines[0].get_data()
    counts = result.bins["model"][0]
    assert np.average(abs(given - observed), weights=counts[counts > 0]) < 0.1


@pytest.mark.parametrize(("types", "message"), [("aaa", "two types"), ("aba", "too few edges")])
def test_graphs_that_cannot_be_judged(types, message):
    with pytest.raises(InputError, match=message):
        score_types(MultiplexGraph.from_edges([0, 1, 2], [0, 1, 2], list(types)), 0.5, 0)
