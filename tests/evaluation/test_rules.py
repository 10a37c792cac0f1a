"""The baselines that know the time, each on a log that is made for it."""

import numpy as np
import pytest

from dualhgcn_np import MultiplexGraph, Recommender, read_edges
from dualhgcn_np.evaluation import rules
from dualhgcn_np.evaluation.lists import answers_by_scores
from dualhgcn_np.evaluation.plan import make_plan
from dualhgcn_np.evaluation.questions import ask
from dualhgcn_np.evaluation.trial import score_answers


def judged(graph, **options):
    questions = ask(graph, make_plan(graph, Recommender(), **options))
    answers, tuned = rules.rule_answers(questions)
    return questions, answers, tuned, score_answers(questions, answers, 0).scores


def fashions(days_each):
    """Each day 40 of 600 users buy one of five items that are in fashion, and 20 buy anything."""
    rng, day = np.random.default_rng(0), np.repeat(np.arange(100), 60)
    items = np.where(
        np.arange(6000) % 3, day // days_each * 5 + rng.integers(5, size=6000), rng.integers(200, size=6000)
    )
    return MultiplexGraph.from_edges(rng.integers(600, size=6000), items, "buy", day)


def test_trending_takes_the_half_life_that_the_log_calls_for():
    *_, tuned, scores = judged(fashions(11), cutoff=91, horizon=2, k=5)
    assert tuned["trending"]["new"]["half_life"] < 5
    assert scores["ranking"]["trending"]["recall"] > 0.55


def test_the_future_changes_neither_a_setting_nor_a_list():
    graph = fashions(11)
    users, items, _, times, _ = graph.events
    other = MultiplexGraph.from_edges(users, np.where(times < 90, items, 199 - items), "buy", times)
    (_, first, settings, _), (_, second, again, _) = (judged(one, cutoff=90) for one in (graph, other))
    assert settings == again
    np.testing.assert_equal(first["co-visits"].lists["new"], second["co-visits"].lists["new"])


def test_what_follows_finds_a_chain_in_which_baskets_do_not_predict_themselves():
    user, step = np.divmod(np.arange(1200), 6)
    items = (7 * user + step) % 40
    graph = MultiplexGraph.from_edges(
        np.tile(user, 2), np.append(items, items + 40), "view", np.tile(step, 2)
    )
    questions, *_, scores = judged(graph, horizon="next", k=2)
    assert (
        scores["ranking"]["what usually follows"]["ndcg"] == 1 > 0.2 > scores["ranking"]["trending"]["ndcg"]
    )
    lists = answers_by_scores(questions, rules.what_follows(rules.Past(questions.split), 0.01)).lists["new"]
    np.testing.assert_array_equal(lists % 40, np.tile((7 * np.arange(200)[:, None] + 5) % 40, 2))


def test_habits_are_found_by_buying_again_and_returns_are_never_listed():
    rng = np.random.default_rng(0)
    users, times = rng.integers(50, size=(2, 2000))
    items = np.where(
        rng.random(2000) < 0.8, 3 * users + rng.integers(3, size=2000), rng.integers(150, size=2000)
    )
    rows = [
        *zip(users, items, ["buy"] * 2000, times, strict=True),
        *((u, 3 * u, "return", 0) for u in range(50)),
    ]
    questions, answers, _, scores = judged(
        MultiplexGraph.from_edges(*zip(*rows, strict=True)), avoid="return", k=2
    )
    repeats = scores["ranking_repeats"]
    assert (
        repeats["buy it again"]["recall"] > 0.5
        and repeats["buy it again"]["ndcg"] > repeats["trending"]["ndcg"]
    )
    assert "recently viewed" not in answers
    had = questions.split.had[questions.users].toarray()
    for lists in (one.lists for one in answers.values()):
        assert not any((one == 3 * questions.users[:, None]).any() for one in lists.values())
        assert np.take_along_axis(had, lists["repeats"], 1).all()
        assert "new" not in lists or not np.take_along_axis(had, lists["new"], 1).any()


def test_co_visits_and_similar_users_equal_their_dense_formulas(shop):
    questions = ask(shop, make_plan(shop, Recommender(), target="buy"))
    past, users = rules.Past(questions.split), np.arange(5)
    faded, follows = past.weights * 0.5 ** (past.ages / 0.3), np.zeros((past.shape[1],) * 2)
    for n, gap in np.ndindex(len(faded), rules.REACH + 1):
        if gap and n + gap < len(faded) and past.users[n] == past.users[n + gap]:
            follows[past.items[n], past.items[n + gap]] += faded[n + gap] / gap**0.5
    follows += 0.5 * follows.T
    follows *= (follows * rules.MOST_STEPS >= (sums := follows.sum(axis=1, keepdims=True))) * (
        sums + 1
    ) ** -0.7
    profile = past.profile(3).toarray()[users]
    np.testing.assert_allclose(rules.co_visits(past, 0.3, 3)(users), profile @ follows, 1e-4, 1e-8)

    h = questions.split.train.pairs.toarray()
    overlap = profile**0.5 @ (h / np.sqrt(h.sum(axis=1, keepdims=True) * h.sum(axis=0))).T
    expected = overlap**2 @ past.matrix(faded).toarray() ** 0.5
    np.testing.assert_allclose(rules.similar_users(past, 0.3, 3)(users), expected, 1e-4, 1e-8)


def test_trending_is_as_strong_as_the_last_fortnights_best_sellers_on_online_retail(data_folder):
    if not (path := data_folder / "logs" / "online-retail" / "events.csv.gz").exists():
        pytest.skip("needs the Online Retail log")
    graph = read_edges(path)
    questions, answers, *_ = judged(graph, target="purchase")
    train = questions.split.train
    lately = (train.events.times > train.latest - 14 * 86_400) & train.type_mask("purchase")[
        train.events.types
    ]
    sales = np.bincount(train.events.items, lately, train.n_items)
    answers["fortnight"] = answers_by_scores(questions, lambda users: np.tile(sales, (len(users), 1)))
    ndcg = {name: x["ndcg"] for name, x in score_answers(questions, answers, 0).scores["ranking"].items()}
    assert ndcg["similar users"] > ndcg["trending"] > ndcg["fortnight"] > 0.06
