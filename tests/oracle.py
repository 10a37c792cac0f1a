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


def hypergraph_names(x):
    return ["base", *(f"type{i}" for i in range(1, len(x[0])))]


def layer(operators, x, p, number, intra, inter):
    """x[side][hypergraph] has a row for every node, and so has the result."""
    new = [[], []]
    for s, side in enumerate(SIDES):
        for i, name in enumerate(hypergraph_names(x)):
            (convolution, links), owner = operators[s][i], f"layer{number}.{side}.{name}"
            y = convolution @ x[s][i] @ p[f"{owner}.P"] + p[f"{owner}.b"]
            if inter:
                y = y + links @ x[1 - s][i] @ p[f"{owner}.Q"]
            if intra and i:
                y = y + x[s][0] @ p[f"layer{number}.{side}.R"]
            new[s].append(y * (y > 0))
    return new


def output(x, p):
    """Z for both sides."""
    return [
        sum(x[s][i] @ p[f"output.{side}.W.{name}"] for i, name in enumerate(hypergraph_names(x)))
        + p[f"output.{side}.b"]
        for s, side in enumerate(SIDES)
    ]


def embed(operators, x, p, layers, intra, inter, masks=None):
    """masks[layer] is like x, for each layer but the last."""
    for number in range(1, layers + 1):
        x = layer(operators, x, p, number, intra, inter)
        if masks and number < layers:
            x = [[rows * masks[number - 1][s][i] for i, rows in enumerate(x[s])] for s in (0, 1)]
    return output(x, p)


def unstacked(hypergraphs, rows, fill=0.0):
    """Stacked rows as x[side][hypergraph], with `fill` in the rows of idle nodes."""
    x = [[], []]
    for group, members in enumerate(hypergraphs.members):
        x[group % 2].append(np.full((hypergraphs.sizes[group % 2], rows.shape[1]), fill))
        x[group % 2][-1][members] = rows[hypergraphs.bounds[group] : hypergraphs.bounds[group + 1]]
    return x
