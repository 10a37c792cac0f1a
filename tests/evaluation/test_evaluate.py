import json

import numpy as np
import pytest

from dualhgcn_np import DualHGCN, InputError, MultiplexGraph, Recommender, evaluate, load_dataset
from dualhgcn_np.evaluation import links, questions
from dualhgcn_np.evaluation.evaluate import sweep


def means(evaluation, task, metric):
    return {method: np.mean(scores[metric]) for method, scores in evaluation.scores[task].items()}


def test_no_method_beats_chance_on_a_random_graph():
    rng = np.random.default_rng(0)
    graph = MultiplexGraph.from_edges(*rng.integers([[500], [400], [2]], size=(3, 8000)))
    evaluation = evaluate(graph, DualHGCN.paper(epochs=40), repeats=2)
    for metric in ("auroc", "matched_auroc"):
        scores = means(evaluation, "links", metric)
        assert len(scores) == 5
        assert scores == pytest.approx(dict.fromkeys(scores, 0.5), abs=0.025)


def test_structure_is_found_and_degree_does_not_pass_for_it(shop, departments):
    evaluation = evaluate(shop, DualHGCN.paper(epochs=150), protocol="strict", labels=departments, repeats=1)
    plain, matched = (means(evaluation, "links", metric) for metric in ("auroc", "matched_auroc"))
    assert plain["popularity"] > 0.6 and matched["popularity"] < 0.52
    assert min(matched["embeddings"], matched["diffusion"]) > 0.65
    classes = means(evaluation, "classification", "macro_f1")
    assert classes["embeddings"] > 0.6 > 0.3 > classes["degrees"]


def test_the_report(shop, quick):
    evaluation = evaluate(shop, quick, protocol="strict", repeats=3, k=5)
    found = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    ndcg = found["results"]["ranking"]["embeddings"]["ndcg"]
    assert len(set(ndcg["values"])) == 3
    assert (ndcg["mean"], ndcg["std"]) == (np.mean(ndcg["values"]), np.std(ndcg["values"], ddof=1))
    comparison, scores = found["comparisons"]["ranking"]["ndcg"], means(evaluation, "ranking", "ndcg")
    assert (comparison["method"], comparison["best_baseline"]) == ("embeddings", "diffusion")
    assert comparison["lead"] == pytest.approx(scores["embeddings"] - scores["diffusion"])
    assert comparison["interval"][1] < 0 and comparison["p_value"] > 0.99
    assert comparison["users"] == round(evaluation.split["tested_users"])
    assert {
        "task": "ranking",
        "method": "embeddings",
        "metric": "ndcg",
        "mean": ndcg["mean"],
        "std": ndcg["std"],
    } in evaluation.table()
    text = str(evaluation)
    assert "NDCG@5" in text and f"{100 * ndcg['mean']:.2f} ± " in text and "Leak: 0.0%" in text
    assert "Sampled" not in text and "behind" in text and f"{comparison['users']} users" in text
    assert not hasattr(quick, "graph_") and quick.random_state is None


def test_the_seed_decides_the_scores(shop, quick):
    first, again, other = (evaluate(shop, quick, repeats=1, random_state=seed).scores for seed in (1, 1, 2))
    assert first == again != other


def test_the_default_scores_the_recommenders_lists_and_its_embeddings(shop):
    evaluation = evaluate(shop, protocol="strict", repeats=1)
    ndcg = means(evaluation, "ranking", "ndcg")
    assert min(ndcg["recommender"], ndcg["embeddings"]) > ndcg["popularity"]
    assert evaluation.comparison("ranking", "ndcg")["method"] == "recommender"
    assert evaluation.comparison("links", "auroc")["method"] == "embeddings"


def test_a_target_reports_touched_and_new_pairs_apart(shop, quick):
    view, buy = (shop.events.types == shop.type_index(name) for name in ("view", "buy"))
    unviewed = shop.with_events(buy | (view & (shop.pair_of_event % 2 == 0)))
    evaluation = evaluate(unviewed, quick.set_params(target="BUY"), protocol="strict", repeats=1)
    assert evaluation.plan.target == "buy" and 0.3 < evaluation.split["leaked"] < 0.7
    touched, new = (
        means(evaluation, task, "recall")["pair lookup"] for task in ("ranking_touched", "ranking_new")
    )
    assert touched > 0.85 and new < 0.25


def test_with_times_the_future_is_hidden_and_the_lists_are_those_that_are_served(shop):
    model = Recommender(DualHGCN(epochs=5), horizon="14d")
    evaluation = evaluate(shop, model)
    assert (evaluation.plan.protocol, len(evaluation.trials)) == (
        "temporal",
        1,
    ) and "links" not in evaluation.scores
    assert {"trending", "co-visits", "similar users"} < set(evaluation.scores["ranking"])
    asked = questions.ask(shop, evaluation.plan)
    train, hidden = asked.split.train, asked.hidden["ranking"].toarray()
    served = model.set_params(random_state=evaluation.plan.seeds(0)[1]).fit(train)
    lists = train.item_index(served.recommend(train.user_ids[asked.users])["item"]).reshape(-1, 10)
    judged = hidden.any(axis=1)
    recall = np.take_along_axis(hidden, lists, 1).sum(axis=1)[judged] / hidden.sum(axis=1)[judged]
    assert evaluation.scores["ranking"]["recommender"]["recall"] == [pytest.approx(recall.mean())]


def test_a_named_type_may_begin_after_the_cut_off(shop):
    late = MultiplexGraph.from_edges(
        shop.user_ids[:2], shop.item_ids[:2], ["wish", "return"], [shop.latest] * 2
    )
    model = Recommender(DualHGCN(epochs=2), target=["buy", "wish"], avoid="return")
    assert "avoid 'return'" in str(evaluate(shop.merged_with(late), model))


def test_links_can_be_asked_of_the_future(shop, quick):
    assert list(evaluate(shop, quick, task="links").scores) == ["links"]


def test_new_items_and_users_are_found_by_their_attributes(shop, departments):
    favourites = np.array(departments[1])[shop.pairs.toarray().argmax(axis=1)]
    graph = shop.with_attributes(
        users={"user": shop.user_ids, "likes": favourites},
        items={"item": shop.item_ids, "shelf": departments[1]},
    )
    for task, by_chance in (("new-items", 0.5), ("new-users", 0.2)):
        evaluation = evaluate(graph, Recommender(DualHGCN(epochs=10)), task=task, repeats=1)
        assert means(evaluation, task, "recall")["recommender"] > by_chance
        assert "verdict" in str(evaluation) and len(evaluation.scores[task]) == 3
    with pytest.raises(InputError, match="--item-attributes"):
        evaluate(shop, task="new-items")


def test_types_are_compared_by_the_lowest_loss(shop):
    evaluation = evaluate(shop, task="types", repeats=2)
    losses = means(evaluation, "types", "log_loss")
    del losses["model"]
    assert evaluation.comparison("types", "log_loss")["best_baseline"] == min(losses, key=losses.get)
    assert "calibration error" in str(evaluation)


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_a_large_graph_is_tested_on_a_sample_and_says_so(shop, quick, monkeypatch, protocol):
    monkeypatch.setattr(questions, "WORK", 0)
    monkeypatch.setattr(questions, "MIN_USERS", 40)
    monkeypatch.setattr(links, "MAX_POSITIVES", 100)
    text = str(evaluate(shop, quick, protocol=protocol, repeats=1))
    assert "Sampled: 40 of" in text and "uses 100 of the test pairs" in text


def test_a_sweep_scores_every_combination(shop, quick):
    rows = sweep(shop, quick, {"epochs": [0, 60], "layers": [1, 2]}, protocol="strict", repeats=1)
    ndcg = {(row["epochs"], row["layers"]): row["mean"] for row in rows if row["metric"] == "ndcg"}
    assert len(ndcg) == 4 and ndcg[60, 1] > ndcg[0, 1] and ndcg[60, 2] > ndcg[0, 2]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"dim": 3}, "a list for each"),
        ({"dims": [3]}, "no setting 'dims'"),
        ({"target": ["buy"]}, "cannot be swept"),
    ],
)
def test_a_bad_grid_is_named(shop, quick, grid, message):
    with pytest.raises(InputError, match=message):
        sweep(shop, quick, grid)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "loose"}, "protocol must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"test_share": 1}, "test_share must be"),
        ({"test_share": 0.9999, "target": "buy", "protocol": "strict"}, "no 'buy' edges are left"),
        ({"k": 0}, "k must be"),
        ({"task": "all"}, "task must be"),
        ({"task": "types", "protocol": "temporal"}, "has no protocol"),
        ({"task": "lists", "protocol": "paper"}, "judges no lists"),
        ({"target": "buy", "avoid": "buy"}, "both a target and avoided"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"target": "like"}, "unknown edge type 'like'"),
        ({"model": DualHGCN}, "model must be"),
        ({"labels": ["a", "b", "c"]}, "must be a pair"),
        ({"labels": (["nothing"], ["a"])}, "no id of the item labels"),
    ],
)
def test_a_bad_option_is_named(shop, quick, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(shop, **{"model": quick} | options)


def test_bad_labels_are_named(shop, quick):
    ids = list(shop.item_ids)
    for labels, message in [
        ((ids, ["rare"] * 4 + ["common"] * 116), "too few members for 5 folds: 'rare' has 4"),
        ((ids, ["same"] * 120), "at least two classes"),
        ((ids, [None] * 120), "every label is blank"),
        ((ids, ["a"]), "120 item ids, but 1 labels"),
        ((ids * 2, ["a"] * 120 + ["b"] * 120), "has two labels"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(shop, quick, labels=labels)


def test_labels_are_matched_by_id_and_never_reach_training(shop, departments, quick):
    ids, names = departments
    plain = evaluate(shop, quick, labels=departments, repeats=1)
    assert (
        evaluate(shop, quick, labels=([*ids[::-1], *ids], names[::-1] + names), repeats=1).scores
        == plain.scores
    )
    other = evaluate(shop, quick, labels=(ids, np.arange(120) % 2), repeats=1)
    np.testing.assert_array_equal(other.trials[0].vectors, plain.trials[0].vectors)


def test_a_graph_that_cannot_be_split_is_named(quick):
    users, items = np.divmod(np.arange(100), 10)
    for graph, protocol, message in [
        (MultiplexGraph.from_edges([1], [1]), "strict", "too small to split"),
        (MultiplexGraph.from_edges(range(99), range(99)), "paper", "too small to split"),
        (MultiplexGraph.from_edges(users, items), "strict", "too dense"),
        (MultiplexGraph.from_edges(users, items), "temporal", "needs a time column"),
        (MultiplexGraph.from_edges(users, items, times=[5] * 100), "temporal", "the same time"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(graph, quick, protocol=protocol)


def test_the_paper_preset_reaches_the_published_figures_on_dti(data_folder):
    graph = load_dataset("dti", data_folder).graph
    evaluation = evaluate(graph, DualHGCN.paper(), protocol="paper", repeats=2)
    assert means(evaluation, "links", "auroc")["embeddings"] >= 0.9385
    assert means(evaluation, "links", "auprc")["embeddings"] >= 0.95
