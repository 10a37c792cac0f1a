import numpy as np
import pytest

from dualhgcn_np import DualHGCN
from dualhgcn_np.embedding.checking import ranker_problem
from dualhgcn_np.embedding.fitting import Fitter
from dualhgcn_np.embedding.validation import wanted_edges
from dualhgcn_np.gradcheck import assert_gradients
from dualhgcn_np.ranking import crossfit


def test_the_rankers_gradient():
    assert_gradients(*ranker_problem(0))


@pytest.mark.parametrize("target", [None, "buy"])
@pytest.mark.parametrize("budget", [0, 10**15], ids=["shared fits", "a fit for each fold"])
def test_no_fit_behind_a_fold_saw_its_hidden_edges(shop, target, budget, monkeypatch):
    fit = DualHGCN(dim=8, epochs=2, random_state=0).fit(shop).fitted()
    trained_on, train = [], Fitter.train

    def recorded(self, graph, learner, *rest):
        trained_on.append(graph)
        return train(self, graph, learner, *rest)

    monkeypatch.setattr(Fitter, "train", recorded)
    monkeypatch.setattr(crossfit, "FITTING_BUDGET", budget)
    asked = []
    for (graph, hidden), *_ in crossfit.folds(fit, Fitter(fit.settings, 0), target):
        for seen in (graph, trained_on[-1]):
            assert not (wanted_edges(seen, target) * hidden).count_nonzero()
        asked.append(hidden)
    assert len(trained_on) == (len(asked) if budget else 1)
    assert len(asked) > 1
    assert np.max(sum(asked).data) == 1
