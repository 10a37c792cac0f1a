"""Attaching a catalogue to nodes by id, never by the order of rows, and merging a later one into it."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.attributes.aligned import Attributes
from dualhgcn_np.graph.attributes.catalogue import as_catalogue
from dualhgcn_np.graph.attributes.cells import Cells
from dualhgcn_np.graph.attributes.coders import fit_coders
from dualhgcn_np.graph.attributes.columns import read_columns, read_like
from dualhgcn_np.graph.ids import INTEGER, IdIndex, factorize, kind_of, quote, quote_some

log = logging.getLogger("dualhgcn_np")


def match_ids(index: IdIndex, ids: np.ndarray, what: str) -> np.ndarray:
    """Each id's node, or -1. Reports ids that are no node and nodes that have no id, and refuses no match."""
    side, nodes = index.side, index.ids
    places = index.positions(ids, "ignore")
    if not (places >= 0).any():
        raise InputError(
            f"no id of the {side} {what} is in the graph: they are {kind_of(ids)} ({quote_some(ids)}), "
            f"and the graph's {side} ids are {kind_of(nodes)} ({quote_some(nodes)})"
        )
    if len(unknown := ids[places < 0]):
        log.warning(
            f"{side} {what}: ignored {len(unknown):,} of {len(ids):,} rows, "
            f"whose ids have no edges ({quote_some(unknown)})"
        )
    if len(absent := np.delete(nodes, places[places >= 0])):
        log.warning(f"{len(absent):,} of {len(nodes):,} {side}s have no {what} ({quote_some(absent)})")
    return places


def attach(index: IdIndex, given: Any) -> tuple[np.ndarray, Attributes]:
    """The ids of `index` followed by those that only the catalogue has, and the attributes of them all."""
    side, catalogue = index.side, as_catalogue(given, index.side)
    ids, written = catalogue.split(side, index)
    if not (named := ids != "").all():
        if not named.any():
            raise InputError(f"the {side} attributes have no ids: their first column is empty")
        if skipped := np.count_nonzero(~named & written.filled()):
            log.warning(f"{side} attributes: skipped {skipped:,} rows with a blank id")
        ids, written = ids[named], written.take(np.flatnonzero(named))
    distinct, codes = factorize(ids, side)
    _require_alike(distinct, index)
    node_ids, places = index.extended(distinct)
    rows = np.full(len(node_ids), -1)
    rows[places[codes]] = np.arange(len(codes))
    cells, readings = read_columns(written, catalogue)
    _require_one_row(cells, rows[places[codes]], ids, side)
    known = np.append(cells.filled(), False)[rows]
    rows[~known] = -1
    coders = fit_coders(cells.take(rows[known]), readings)
    return node_ids, Attributes(cells.take(rows), known, readings, coders, written.take(rows))


def _require_alike(ids: np.ndarray, index: IdIndex) -> None:
    """Ids that match no node may be new nodes, but not if one lot are numbers and the other are names."""
    if not len(index.ids) or (index.positions(ids, "ignore") >= 0).any():
        return
    numbers = [
        [bool(INTEGER.fullmatch(str(node))) for node in lot[:: 1 + len(lot) // 100]]
        for lot in (ids, index.ids)
    ]
    if set(numbers[0]).isdisjoint(numbers[1]):
        raise InputError(
            f"no id of the {index.side} attributes is in the graph: they are {quote_some(ids)}, and "
            f"the graph's {index.side} ids are {quote_some(index.ids)}; "
            "name the column of ids with --read-as COLUMN=id"
        )


def _require_one_row(cells: Cells, chosen: np.ndarray, ids: np.ndarray, side: str) -> None:
    """`chosen` is, for each row, the one that is kept for its id."""
    repeats = np.flatnonzero(chosen != np.arange(len(chosen)))
    if not len(repeats):
        return
    one, other = cells.take(repeats), cells.take(chosen[repeats])
    for part in (one, other):
        part.numbers.data[np.isnan(part.numbers.data)] = np.inf  # blanks are equal
    differences = list(zip(*(one.numbers != other.numbers).nonzero(), strict=True))[:1]
    for column, texts in one.texts.items():
        differences += [(row, column) for row in np.flatnonzero(texts != other.texts[column])[:1]]
    for row, column in differences[:1]:
        raise InputError(
            f"{side} {quote(ids[repeats[row]])} has two different rows of attributes, which differ in "
            f"the column {quote(cells.name(column))}; keep one, or join several values in one cell, "
            "as in Action|Comedy"
        )


def merge_attributes(
    old: Attributes | None, new: Attributes | None, places: np.ndarray, n_nodes: int, side: str
) -> Attributes | None:
    """Old rows stay first, and new rows go to `places`, where they replace old ones.

    The new rows are read as the old were, and get the old vocabularies and scales.
    """
    rows = np.full(n_nodes, -1)
    if old is None:
        rows[places] = np.arange(len(places))
        return new and new.take(rows)
    rows[: len(old.known)] = np.arange(len(old.known))
    if new is None:
        return old if n_nodes == len(old.known) else old.take(rows)
    arriving = np.flatnonzero(new.known)
    places, written = places[arriving], new.cells if new.written is None else new.written
    before = old.take(rows[places])
    cells = read_like(
        new.cells.take(arriving), written.take(arriving), before.cells, before.known, old.readings, side
    )
    rows[places] = len(old.known) + np.arange(len(arriving))
    known = np.concatenate([old.known, np.ones(len(arriving), bool)])
    return replace(old, cells=old.cells.followed_by(cells), known=known, written=None, merged=True).take(rows)
