"""Several catalogues of one side as one: they may bring more rows, more columns, or both."""

from collections.abc import Sequence

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes.catalogue import Catalogue
from dualhgcn_np.graph.attributes.cells import cells_of, column_key
from dualhgcn_np.graph.ids import IdIndex, object_array, quote


def joined(parts: Sequence[Catalogue], index: IdIndex) -> Catalogue:
    if len(parts) == 1:
        return parts[0]
    names: dict[str, str] = {}
    values: dict[str, dict[str, str]] = {}
    ids: dict[str, None] = {}
    for part in parts:
        own, cells = part.split(index.side, index)
        ids |= dict.fromkeys(own)
        for column, name in enumerate(cells.names):
            filled = values.setdefault(names.setdefault(column_key(name), name), {})
            for node, text in zip(own, cells.text_column(column), strict=True):
                if node and text and filled.setdefault(node, text) != text:
                    raise InputError(
                        f"{index.side} {quote(node)} has both {quote(filled[node])} and {quote(text)} in the "
                        f"column {quote(name)}; keep one"
                    )
    columns = [list(ids), *([filled.get(node, "") for node in ids] for filled in values.values())]
    read_as = {
        name: how for part in parts for name, how in part.read_as.items() if column_key(str(name)) in names
    }
    marks = {part.decimal_mark for part in parts}
    cells = cells_of(["", *values], list(map(object_array, columns)))
    return Catalogue(cells, (0,), read_as, marks.pop() if len(marks) == 1 else None)
