"""The paper's equations on dense float64 matrices. They take NumPy arrays or PyTorch tensors."""

import numpy as np

SIDES = "users", "items"


def inverse(degrees, power):
    return np.diag([degree**-power if degree else 0.0 for degree in degrees])


def theta(h, conv):
    d, b = h.sum(axis=1), h.sum(axis=0)
    if conv == "sym":
        return inverse(d, 0.5) @ h @ inverse(b, 1) @ h.T @ inverse(d, 0.5)
    return inverse(d, 1) @ h @ inverse(b, 1) @ h.T


def operators(graph, conv, base):
    """By side, then hypergraph with the base first: Θ, and the inter-message's matrix."""
    result = []
    for side in (0, 1):
        types = [(m.T if side else m).toarray().astype(float) for m in graph.matrices]
        merged = np.minimum(sum(types), 1)
        incidence, links = (merged, merged) if base == "merged" else (np.hstack(types), sum(types))
        result.append([(theta(incidence, conv), links), *((theta(h, conv), h) for h in types)])
    return result


def embed(operators, x, p, layers, intra, inter, masks=None):
    """x[side][hypergraph] has a row for every node; masks[layer] is like x. Returns Z for both sides."""
    names = ["base", *(f"type{i}" for i in range(1, len(x[0])))]
    for layer in range(layers):
        new = [[], []]
        for s, side in enumerate(SIDES):
            owner = f"layer{layer + 1}.{side}"
            for i, (convolution, links) in enumerate(operators[s]):
                y = convolution @ x[s][i] @ p[f"{owner}.{names[i]}.P"] + p[f"{owner}.{names[i]}.b"]
                if inter:
                    y = y + links @ x[1 - s][i] @ p[f"{owner}.{names[i]}.Q"]
                if intra and i:
                    y = y + x[s][0] @ p[f"{owner}.R"]
                new[s].append(y * (y > 0) * (masks[layer][s][i] if masks and layer < layers - 1 else 1))
        x = new
    return [
        sum(x[s][i] @ p[f"output.{side}.W.{name}"] for i, name in enumerate(names)) + p[f"output.{side}.b"]
        for s, side in enumerate(SIDES)
    ]


def unstacked(hypergraphs, rows, fill=0.0):
    """Stacked rows as x[side][hypergraph], with `fill` in the rows of idle nodes."""
    x = [[], []]
    for group, members in enumerate(hypergraphs.members):
        x[group % 2].append(np.full((hypergraphs.sizes[group % 2], rows.shape[1]), fill))
        x[group % 2][-1][members] = rows[hypergraphs.bounds[group] : hypergraphs.bounds[group + 1]]
    return x
