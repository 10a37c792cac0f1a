"""`evaluate` and `sweep`. Both hand their repeats to joblib, so any of its backends can spread them."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from dualhgcn_np.embedding.estimator import Estimator, training_threads
from dualhgcn_np.embedding.model import check_graph
from dualhgcn_np.embedding.settings import checked, resolve_seed, resolve_threads
from dualhgcn_np.errors import InputError
from dualhgcn_np.evaluation.classification import align_labels
from dualhgcn_np.evaluation.report import Evaluation, summarize
from dualhgcn_np.evaluation.splits import PROTOCOLS
from dualhgcn_np.evaluation.trial import Plan, Trial, model_answers, run_trial
from dualhgcn_np.graph.ids import quote
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.ranking.recommender import Recommender

MAX_REPEATS = 1_000


def evaluate(
    graph: MultiplexGraph,
    model: Any = None,
    *,
    protocol: str = "strict",
    target: Any = None,
    labels: Any = None,
    label_side: str = "item",
    repeats: int = 5,
    k: int = 10,
    test_share: float | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Hide some edges, fit a copy of `model` on the rest, and score it beside baselines.

    model: a `DualHGCN` or a `Recommender`, which is left as it is. None is `Recommender()`.
    protocol: "strict" hides pairs, "paper" hides rows (and leaks), "temporal" hides the future.
    target: hide and rank this edge type only. None is the model's own target.
    labels: a pair (ids, labels) for the nodes of `label_side`. It adds node classification, for which
        each repeat fits once more, on the whole graph.
    k: the length of the lists.
    test_share: how much to hide. None is 0.5, or 0.2 for "temporal".
    random_state: seeds the splits and the fits, in place of the model's own.
    n_jobs: how many repeats run at once, as in joblib. The scores do not depend on it.
    """
    model = _checked_model(model)
    plan = _plan(graph, model, protocol, target, repeats, k, test_share, random_state, n_jobs)
    aligned = None if labels is None else align_labels(graph, labels, label_side)
    trials = Parallel(n_jobs)(delayed(run_trial)(graph, model, plan, aligned, n) for n in range(repeats))
    return Evaluation(plan, trials)


def sweep(
    graph: MultiplexGraph,
    model: Any,
    grid: Mapping[str, Sequence[Any]],
    *,
    protocol: str = "strict",
    target: Any = None,
    repeats: int = 3,
    k: int = 10,
    test_share: float | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> list[dict[str, Any]]:
    """Score every combination of the settings in `grid`, such as {"dim": [32, 64], "layers": [1, 2]}.

    Each repeat puts aside the test pairs that `evaluate` would use, and scores on a fifth of the rest.
    Returns a table with a column for each setting, then task, method, metric, mean and std.
    """
    model = _checked_model(model)
    plan = _plan(graph, model, protocol, target, repeats, k, test_share, random_state, n_jobs)
    try:
        choices = list(ParameterGrid(grid))
    except (TypeError, ValueError) as error:
        raise InputError(
            f'grid must give a list for each setting, as {{"dim": [32, 64]}} does: {error}'
        ) from None
    for name in {name for choice in choices for name in choice if name.endswith(("target", "random_state"))}:
        raise InputError(f"{name} cannot be swept, since it decides the split: pass it to sweep itself")
    models = [clone(model).set_params(**choice) for choice in choices]
    trials = Parallel(n_jobs)(
        delayed(_validate)(graph, one, plan, n) for one in models for n in range(repeats)
    )
    return [
        choice | row
        for n, choice in enumerate(choices)
        for row in summarize(trials[n * repeats : (n + 1) * repeats])
    ]


def _validate(graph: MultiplexGraph, model: Any, plan: Plan, repeat: int) -> Trial:
    trial, questions, seed = Trial(), plan.questions(graph, repeat, validation=True), plan.seeds(repeat)[1]
    with training_threads(resolve_threads(model.n_threads)):
        trial.add(questions, model_answers(questions, model, seed)[0], seed)
    return trial


def _checked_model(model: Any) -> Any:
    """An unfitted copy, so that workers are not sent what it has learned."""
    if model is None:
        return Recommender()
    if not isinstance(model, Estimator):
        raise InputError(f"model must be a DualHGCN or a Recommender, such as DualHGCN(), not {quote(model)}")
    return clone(model)


def _plan(
    graph: MultiplexGraph,
    model: Any,
    protocol: str,
    target: Any,
    repeats: int,
    k: int,
    test_share: float | None,
    random_state: Any,
    n_jobs: int | None,
) -> Plan:
    check_graph(graph)
    if not isinstance(protocol, str) or protocol not in PROTOCOLS:
        raise InputError(f"protocol must be {' or '.join(map(repr, PROTOCOLS))}, not {quote(protocol)}")
    if not isinstance(repeats, Integral) or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats must be a whole number from 1 to {MAX_REPEATS:,}, not {quote(repeats)}")
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise InputError(f"n_jobs must be a number of workers, or -1 for every core, not {quote(n_jobs)}")
    share: Any = PROTOCOLS[protocol][1] if test_share is None else test_share
    if not isinstance(share, Real) or not 0 < float(share) < 1:
        raise InputError(f"test_share must be a number between 0 and 1, not {quote(share)}")
    params = model.get_params()
    target = next(
        (x for x in (target, params["target"], params.get("embedding__target")) if x is not None), None
    )
    if target is not None:
        target = graph.types[graph.type_index(target)]
        if not graph.matrices[graph.type_index(target)].nnz:
            raise InputError(f"the target type {target!r} has no edges")
    return Plan(protocol, target, float(share), checked("k", k), resolve_seed(random_state))
