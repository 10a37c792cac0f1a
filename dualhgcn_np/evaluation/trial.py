"""One repeat: split, fit, and score. It is the unit of work that joblib hands out."""

from typing import Any

import numpy as np

from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.embedding.paper.settings import PAPER, PaperSettings
from dualhgcn_np.embedding.settings import resolve_threads
from dualhgcn_np.evaluation.baselines import baseline_answers, embedding_answers
from dualhgcn_np.evaluation.classification import Labels, class_baselines, classify
from dualhgcn_np.evaluation.cold import cold_lists
from dualhgcn_np.evaluation.links import score_links
from dualhgcn_np.evaluation.lists import best_entries
from dualhgcn_np.evaluation.maps import MAP_NODES
from dualhgcn_np.evaluation.plan import OWN_SPLIT, Plan
from dualhgcn_np.evaluation.questions import ANY, REPEATS, SCOPES, Answers, Questions, ask
from dualhgcn_np.evaluation.rules import rule_answers
from dualhgcn_np.evaluation.scores import Trial
from dualhgcn_np.evaluation.type_task import score_types
from dualhgcn_np.graph.matrices import contains, entry_keys, entry_rows, keep_entries
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.recommender import Recommender


def unfitted(model: Any) -> Any:
    """As `sklearn.base.clone`, which takes longer to import than the demo takes to train."""
    params = model.get_params(deep=False)
    return type(model)(**{name: unfitted(x) if isinstance(x, Estimator) else x for name, x in params.items()})


def fit_copy(model: Any, graph: MultiplexGraph, plan: Plan, seed: int) -> Any:
    """Only `graph`, the plan's types and horizon, and the seed reach the fit."""
    given = {
        "random_state": seed,
        "target": plan.target,
        "avoid": plan.avoid,
        "horizon": plan.horizon,
    }
    inner = {name: seed for name in model.get_params() if name.endswith("__random_state")}
    return unfitted(model).set_params(**given, **inner).fit(graph)


def network_of(fitted: Any) -> DualHGCN:
    return fitted if isinstance(fitted, DualHGCN) else fitted.embedding_


def run_trial(graph: MultiplexGraph, model: Any, plan: Plan, labels: Labels | None, repeat: int) -> Trial:
    seed = plan.seeds(repeat)[1]
    with training_threads(resolve_threads(model.n_threads)):  # the same sums on every worker
        if plan.tasks[0] in OWN_SPLIT:
            return _own_split_trial(graph, model, plan, repeat)
        questions = ask(graph, plan, repeat)
        fitted = fit_copy(model, questions.split.train, plan, seed)
        trial, network = judge(questions, fitted, seed), network_of(fitted)
        trial.history, vectors = network.history_, network.item_embeddings_
        if labels is not None:
            network = network_of(fit_copy(model, graph, plan, seed))
            vectors = (network.user_embeddings_, network.item_embeddings_)[labels.side]
            ours = {"embeddings": classify(vectors, labels, seed)}
            theirs = class_baselines(graph, labels, _feature_settings(network), seed)
            trial.scores["classification"], vectors = ours | theirs, vectors[labels.nodes]
    shown = np.random.default_rng(seed).permutation(len(vectors))[:MAP_NODES]
    trial.vectors = vectors[shown]
    trial.vector_labels = None if labels is None else labels.names[labels.classes[shown]]
    return trial


def _own_split_trial(graph: MultiplexGraph, model: Any, plan: Plan, repeat: int) -> Trial:
    (task,), (split_seed, seed), share = plan.tasks, plan.seeds(repeat), plan.test_share or 0
    if task == "types":
        found = score_types(graph, share, split_seed)
        return Trial({task: found.scores}, facts={"test_pairs": found.pairs}, types=found)

    def fit(train: MultiplexGraph) -> Recommender:
        fitted = fit_copy(model, train, plan, seed)
        return Recommender.from_embedding(fitted) if isinstance(fitted, DualHGCN) else fitted

    wanted, side = plan.wanted(graph), "item" if task == "new-items" else "user"
    target = None if wanted.all() else np.array(graph.types, object)[wanted]
    rng, k = np.random.default_rng(split_seed), min(plan.k, graph.n_items)
    users, hidden, lists = cold_lists(graph, fit, side, target, share, k, rng)
    trial = Trial(facts={"test_pairs": hidden.nnz})
    for method, own in lists.items():
        trial.add_lists(task, method, users, own, hidden)
    return trial


def judge(questions: Questions, fitted: Any, seed: int) -> Trial:
    """A model that was fitted on the training part, beside every baseline."""
    answers = model_answers(questions, fitted)
    answers |= baseline_answers(questions, _feature_settings(network_of(fitted)), seed)
    if not (questions.split.plan.in_time and questions.hidden):
        return score_answers(questions, answers, seed)
    by_rules, tuned = rule_answers(questions)
    trial = score_answers(questions, answers | by_rules, seed)
    trial.tuned = tuned
    return trial


def model_answers(questions: Questions, fitted: Any) -> dict[str, Answers]:
    network, answers = network_of(fitted), {}
    if fitted is not network:
        answers["recommender"] = Answers(
            {scope: _served(questions, fitted, scope) for scope in questions.scopes}
        )
    answers["embeddings"] = embedding_answers(questions, network.user_embeddings_, network.item_embeddings_)
    return answers


def _served(questions: Questions, model: Recommender, scope: str) -> np.ndarray:
    split, users = questions.split, questions.users
    if scope != REPEATS:
        return model.top_items(users, questions.k, keep_seen=scope == ANY)[0]
    had = split.had[users].sorted_indices()
    had = keep_entries(had, ~contains(entry_keys(split.avoided[users].sorted_indices()), entry_keys(had)))
    scores = model.score_pairs(
        split.train.user_ids[users[entry_rows(had)]], split.train.item_ids[had.indices]
    )
    return best_entries(had, scores, questions.k)


def score_answers(questions: Questions, answers: dict[str, Answers], seed: int) -> Trial:
    split = questions.split
    trial = Trial(facts=split_facts(questions), period=split.period, dated=split.train.dated)
    for method, (lists, features) in answers.items():
        if questions.examples and features is not None:
            scores = score_links(questions.examples, questions.keys, features, seed)
            trial.scores.setdefault("links", {})[method] = scores
        for table, hidden in questions.hidden.items():
            if SCOPES[table] in lists:
                trial.add_lists(table, method, split.users[questions.users], lists[SCOPES[table]], hidden)
    return trial


def split_facts(questions: Questions) -> dict[str, float]:
    split, uniform = questions.split, questions.examples.get("uniform")
    return {
        "training_edges": split.train.n_edges,
        "test_pairs": len(split.test),
        "test_users": len(np.unique(split.test // split.train.n_items)),
        "tested_users": len(questions.users),
        "classified_pairs": 0 if uniform is None else len(uniform.positives),
        "repeated": float(split.is_repeat(split.test).mean()),
        "leaked": split.leaked,
        "dropped": split.dropped,
    }


def _feature_settings(network: DualHGCN) -> PaperSettings:
    return network.settings_ if isinstance(network.settings_, PaperSettings) else PAPER
