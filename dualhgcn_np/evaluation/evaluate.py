"""`evaluate` and `sweep`. Both hand their repeats to joblib, so any of its backends can spread them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from joblib import Parallel, delayed

from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.model import graph_with_events
from dualhgcn_np.embedding.settings import resolve_threads
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.classification import align_labels
from dualhgcn_np.evaluation.plan import OWN_SPLIT, Plan, make_plan
from dualhgcn_np.evaluation.questions import ask, ask_earlier
from dualhgcn_np.evaluation.report import Evaluation
from dualhgcn_np.evaluation.scores import Trial, summarize
from dualhgcn_np.evaluation.trial import fit_copy, model_answers, run_trial, score_answers, unfitted
from dualhgcn_np.graph.ids import quote
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.recommender import Recommender


def evaluate(
    graph: Any,
    model: Any = None,
    *,
    task: str | None = None,
    protocol: str | None = None,
    target: Any = None,
    avoid: Any = None,
    cutoff: Any = None,
    horizon: Any = None,
    test_share: float | None = None,
    labels: Any = None,
    label_side: str = "item",
    repeats: int | None = None,
    k: int = 10,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Hide some events, fit a copy of `model` on the rest, and score it beside baselines.

    graph: a `MultiplexGraph`, or a table of events.
    model: a `DualHGCN` or a `Recommender`, which is left as it is. None is `Recommender()`.
    task: "lists", "links", "types", "new-items" or "new-users". None is what the protocol is for.
    protocol: "temporal" hides the future, "next" each user's last event, "strict" pairs at random, and
        "paper" rows, which leaks. None is "temporal" with times, "next" with that horizon, or else "strict".
    target, avoid, horizon: as for `Recommender`. None is the model's own. The horizon also ends the test.
    cutoff: the first moment that is hidden. None is one horizon before the end, or follows `test_share`.
    test_share: how much to hide. None is 0.1 for "temporal", 0.2 for types and new nodes, and else 0.5.
    labels: a pair (ids, labels) for the nodes of `label_side`. It adds node classification, for which
        each repeat fits once more, on the whole graph.
    repeats: splits and fits. None is 5, or 1 where the split follows the time.
    k: the length of the lists.
    random_state: seeds the splits and the fits, in place of the model's own.
    n_jobs: how many repeats run at once, as in joblib. The scores do not depend on it.
    """
    graph, model = graph_with_events(graph), _checked_model(model)
    plan = make_plan(
        graph, model, task=task, protocol=protocol, target=target, avoid=avoid, cutoff=cutoff,
        horizon=horizon, test_share=test_share, k=k, repeats=repeats, random_state=random_state,
    )  # fmt: skip
    if labels is not None and task in OWN_SPLIT:
        raise InputError(f"labels have no use in the task {task!r}; evaluate them apart")
    aligned = None if labels is None else align_labels(graph, labels, label_side)
    jobs = (delayed(run_trial)(graph, model, plan, aligned, n) for n in range(plan.repeats))
    return Evaluation(plan, _parallel(n_jobs)(jobs))


def sweep(
    graph: Any,
    model: Any,
    grid: Mapping[str, Sequence[Any]],
    *,
    repeats: int = 3,
    n_jobs: int | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Score every combination of the settings in `grid`, such as {"dim": [32, 64], "layers": [1, 2]}.

    Each repeat puts aside the test pairs that `evaluate` would use with these `options`, and splits the rest
    again. Returns a table with a column for each setting, then task, method, metric, mean and std.
    """
    from sklearn.model_selection import ParameterGrid

    graph, model = graph_with_events(graph), _checked_model(model)
    plan = make_plan(graph, model, repeats=repeats, **options)
    if plan.tasks[0] in OWN_SPLIT:
        raise InputError(f"a sweep scores lists and links, not the task {plan.tasks[0]!r}")
    try:
        choices = list(ParameterGrid(grid))
    except (TypeError, ValueError) as error:
        raise InputError(
            f'grid must give a list for each setting, as {{"dim": [32, 64]}} does: {error}'
        ) from None
    for name in {name for choice in choices for name in choice}:
        if name.endswith(("target", "avoid", "horizon", "random_state")):
            raise InputError(f"{name} cannot be swept, since it decides the split: pass it to sweep itself")
    models = [unfitted(model).set_params(**choice) for choice in choices]
    trials = _parallel(n_jobs)(
        delayed(_validate)(graph, one, plan, n) for one in models for n in range(repeats)
    )
    return [
        choice | row
        for n, choice in enumerate(choices)
        for row in summarize(trials[n * repeats : (n + 1) * repeats])
    ]


def _validate(graph: MultiplexGraph, model: Any, plan: Plan, repeat: int) -> Trial:
    questions, seed = ask_earlier(ask(graph, plan, repeat).split, repeat), plan.seeds(repeat)[1]
    with training_threads(resolve_threads(model.n_threads)):
        fitted = fit_copy(model, questions.split.train, plan, seed)
        return score_answers(questions, model_answers(questions, fitted), seed)


def _checked_model(model: Any) -> Any:
    """An unfitted copy, so that workers are not sent what it has learned."""
    if model is None:
        return Recommender()
    if not isinstance(model, Estimator):
        raise InputError(f"model must be a DualHGCN or a Recommender, such as DualHGCN(), not {quote(model)}")
    return unfitted(model)


def _parallel(n_jobs: int | None) -> Parallel:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise InputError(f"n_jobs must be a number of workers, or -1 for every core, not {quote(n_jobs)}")
    return Parallel(n_jobs)
