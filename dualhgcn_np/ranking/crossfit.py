"""Cross-fitting: the ranker learns to find edges that nothing it reads has seen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dualhgcn_np.data.kinds import coded_pairs, wanted_bits
from dualhgcn_np.embedding.fitting import Fit, Fitter
from dualhgcn_np.embedding.training import progress
from dualhgcn_np.embedding.validation import Split, hold_out, wanted_edges
from dualhgcn_np.kernels.randomness import draw_key
from dualhgcn_np.nn.ranker import Lists
from dualhgcn_np.ranking.candidates import CandidateSource
from dualhgcn_np.ranking.examples import joined, training_lists
from dualhgcn_np.ranking.features import PairFeatures, Queries
from dualhgcn_np.ranking.training import starting_weights, train_ranker

FOLDS = 16
LISTS = 30_000  # the most that are tried, over all folds
FITTING_BUDGET = 25_000_000  # epochs × (pairs + 10 × users), over all the held-out fits but the first
USERS_PER_BATCH = 256


def folds(fit: Fit, fitter: Fitter, target: str | None) -> Iterator[tuple[Split, np.ndarray, np.ndarray]]:
    """Each fold's split, and embeddings over its training edges from weights that never saw its hidden ones.

    Small graphs get a fit for each fold. On large ones a fit serves several folds, or there are fewer folds.
    """
    graph, wanted = fit.graph, wanted_edges(fit.graph, target)
    fold_of = np.random.default_rng(draw_key(fit.seed)).permutation(wanted.nnz) % FOLDS
    lists_per_fold = (1 - (1 - 1 / FOLDS) ** np.diff(wanted.indptr)).sum()
    needed = min(FOLDS, wanted.nnz, int(np.ceil(LISTS / lists_per_fold)))
    n_fits = 1 + FITTING_BUDGET // (max(len(fit.history), 1) * (graph.pairs.nnz + 10 * graph.n_users))
    per_fit = min(-(-needed // n_fits), max(FOLDS * graph.n_edges // (5 * wanted.nnz), 1))
    for first in range(0, needed, per_fit)[:n_fits]:
        last = min(first + per_fit, needed)
        split = hold_out(graph, target, (first <= fold_of) & (fold_of < last))
        if not split.hidden.nnz:
            continue
        held_out = replace(fitter, seed=draw_key(fit.seed, first)).repeat(fit, split.train)
        if last - first == 1:
            yield split, held_out.users, held_out.items
            continue
        for fold in range(first, last):
            split = hold_out(graph, target, fold_of == fold)
            yield split, *held_out.embed(split.train)


def cross_fit(fit: Fit, fitter: Fitter, target: str | None, kinds: np.ndarray) -> np.ndarray:
    """The ranker's weights. Where there is nothing to learn from, they are its starting rule."""
    rng, guide, room = np.random.default_rng(draw_key(fit.seed, FOLDS)), starting_weights(), LISTS
    parts: list[Lists] = []
    quiet = replace(fitter, verbose=False)
    for split, users, items in progress(folds(fit, quiet, target), "cross-fitting", "fold", fitter.verbose):
        features = PairFeatures(coded_pairs(split.train, kinds), items)
        source, queries = CandidateSource(features, items), Queries.of(features.users, users)
        asked = np.sort(rng.permutation(np.flatnonzero(np.diff(split.hidden.indptr)))[:room])
        for start in range(0, len(asked), USERS_PER_BATCH):
            batch = asked[start : start + USERS_PER_BATCH]
            parts.append(
                training_lists(
                    source, queries.take(batch), split.hidden[batch], wanted_bits(target), guide, rng
                )
            )
        room -= len(asked)
        if not room:
            break
    if not any(len(part.positives) for part in parts):
        return guide
    return train_ranker(joined(parts), rng)
