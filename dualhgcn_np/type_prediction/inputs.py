"""From evidence to the network's inputs."""

import numpy as np

from dualhgcn_np.nn.type_network import TypeInputs
from dualhgcn_np.type_prediction.evidence import Evidence
from dualhgcn_np.type_prediction.pairs import TypedPairs

COMMON_TYPES = 16  # whose shares are part of every type's context
SMOOTHING = 0.2


class Scaling:
    """A source of whole weight m, of which vₜ is for type t, gives the share sₜ = (vₜ + α·priorₜ) / (m + α).

    α is `SMOOTHING` times the source's median weight in the lessons, or times 1 if that is less. A type's
    inputs are each source's sₜ and logit(sₜ), less the prior's; the mean of those logits; and the prior's.
    The context has each log(1 + m / α), the grades, and the shares of the most common types.
    """

    def __init__(self, pairs: TypedPairs, lessons: Evidence) -> None:
        weights = lessons.votes[:, -1]
        medians = [np.median(found) if len(found := column[column > 1e-6]) else 1 for column in weights.T]
        self.alpha = (SMOOTHING * np.minimum(medians, 1)).astype(np.float32)
        sizes = np.log1p(weights / self.alpha)
        self.centres, self.spreads = sizes.mean(axis=0), 2 * sizes.std(axis=0) + 0.2
        self.prior = pairs.prior.astype(np.float32)[:, None]
        self.prior_logits = np.log(pairs.prior / (1 - pairs.prior)).astype(np.float32)[:, None]
        self.common = np.argsort(-pairs.prior, kind="stable")[:COMMON_TYPES]

    def inputs(self, evidence: Evidence) -> TypeInputs:
        votes, weights = evidence.votes[:, :-1], evidence.votes[:, -1:]
        n_pairs, n_types, n = votes.shape
        x = np.zeros((n_pairs, n_types, _whole(2 * n + 2)), np.float32)
        shares, logits = x[..., :n], x[..., n : 2 * n]
        odds = votes + self.alpha * self.prior
        odds /= np.maximum(weights - votes, 0) + self.alpha * (1 - self.prior)
        shares[...] = 2 * (odds / (odds + 1) - self.prior)
        logits[...] = (np.log(odds) - self.prior_logits) / 4
        x[..., 2 * n : 2 * n + 1] = self.prior_logits / 4
        x[..., 2 * n + 1] = 4 * logits.mean(axis=2)
        sizes = (np.log1p(weights[:, 0] / self.alpha) - self.centres) / self.spreads
        c = np.hstack([sizes, evidence.grades, shares[:, self.common].reshape(n_pairs, -1)])
        c = np.pad(c, [(0, 0), (0, _whole(c.shape[1]) - c.shape[1])])
        return TypeInputs(x, c)


def _whole(width: int) -> int:
    return -(-width // 4) * 4
