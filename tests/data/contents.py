"""A graph's contents as plain Python values, to compare."""


def triples(graph):
    return {
        (graph.user_ids[user], graph.item_ids[item], name)
        for name, matrix in zip(graph.types, graph.matrices, strict=True)
        for user, item in zip(*matrix.nonzero(), strict=True)
    }


def everything(graph):
    def listed(arrays):
        return arrays and [(array.dtype, array.tolist()) for array in arrays]

    return {
        "ids": listed([graph.user_ids, graph.item_ids]),
        "types": graph.types,
        "edges": [listed([m.indptr, m.indices, m.data]) for m in graph.matrices],
        "row_counts": listed(graph.row_counts),
        "times": listed(graph.times),
        "attributes": [
            a and listed([a.terms.toarray(), a.known]) for a in (graph.user_attributes, graph.item_attributes)
        ],
        "skipped": graph.skipped,
    }
