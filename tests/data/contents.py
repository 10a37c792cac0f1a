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
        "events": listed([column for column in graph.events if column is not None]),
        "dated": graph.dated,
        "attributes": [
            a and listed([a.terms.toarray(), a.known]) for a in (graph.user_attributes, graph.item_attributes)
        ],
        "skipped": graph.skipped,
    }


def rows(graph):
    """(user, item, type, and time and amount if there are any) for each event, sorted."""
    users, items, types, *numbers = graph.events
    columns = [
        graph.user_ids[users].tolist(),
        graph.item_ids[items].tolist(),
        [graph.types[t] for t in types],
    ]
    return sorted(zip(*columns, *(column.tolist() for column in numbers if column is not None), strict=True))
