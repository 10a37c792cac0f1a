"""Attributes as arrays of a model file."""

import json
from typing import Any

import numpy as np
import scipy.sparse as sp

from dualhgcn_np.data.archive import Archive, csr_arrays, text_array
from dualhgcn_np.graph.attributes import Attributes
from dualhgcn_np.graph.attributes.cells import Cells, distinct_texts
from dualhgcn_np.graph.attributes.coders import Bins, Coder, Counts, Vector, Vocabulary
from dualhgcn_np.graph.attributes.readings import NUMBER, READINGS, TERMS
from dualhgcn_np.graph.ids import object_array

CODERS: dict[str, Any] = {coder.__name__.lower(): coder for coder in (Vocabulary, Bins, Counts, Vector)}


def attribute_arrays(name: str, attributes: Attributes | None) -> dict[str, np.ndarray]:
    if attributes is None:
        return {}
    cells, coders = attributes.cells, attributes.without_unused().coders
    layout = {"names": cells.names, "readings": attributes.readings, "merged": attributes.merged}
    layout["coders"] = [type(coder).__name__.lower() for coder in coders]
    arrays = {
        "layout": text_array([json.dumps(layout)]),
        "known": attributes.known,
        **csr_arrays("numbers", cells.numbers),
        "numbers.data": np.nan_to_num(cells.numbers.data),
        "numbers.blank": np.isnan(cells.numbers.data),
    }
    for column, texts in cells.texts.items():
        distinct, arrays[f"texts.{column}.codes"] = distinct_texts(texts)
        arrays[f"texts.{column}"] = text_array(distinct)
    for n, coder in enumerate(coders):
        for part, value in coder._asdict().items():
            if part != "reading":
                arrays[f"coders.{n}.{part}"] = text_array(value.tolist()) if part == "terms" else value
    return {f"{name}.{part}": array for part, array in arrays.items()}


def read_attribute_arrays(archive: Archive, name: str, n_nodes: int) -> Attributes | None:
    if f"{name}.layout" not in archive:
        return None
    with archive.checking():
        layout = json.loads(archive.texts(f"{name}.layout")[0])
        names, readings = tuple(map(str.strip, layout["names"])), tuple(layout["readings"])
        archive.require(
            len(names) == len(readings) and set(readings) <= set(READINGS), f"{name} has no readings"
        )
        numbers = archive.csr(f"{name}.numbers", (n_nodes, len(names)), np.float64)
        blank = archive.array(f"{name}.numbers.blank", np.bool_, (numbers.nnz,))
        numbers = sp.csr_array(
            (np.where(blank, np.nan, numbers.data), numbers.indices, numbers.indptr), numbers.shape
        )
        texts = {}
        for column in (column for column, reading in enumerate(readings) if reading != NUMBER):
            distinct = object_array(archive.texts(f"{name}.texts.{column}"))
            texts[column] = distinct[
                archive.array(f"{name}.texts.{column}.codes", np.int32, (n_nodes,), len(distinct))
            ]
        coders = [
            _read_coder(archive, f"{name}.coders.{n}", CODERS[coder], readings)
            for n, coder in enumerate(layout["coders"])
        ]
        known = archive.array(f"{name}.known", np.bool_, (n_nodes,))
        return Attributes(
            Cells(names, numbers, texts), known, readings, tuple(coders), merged=bool(layout["merged"])
        )


def _read_coder(archive: Archive, name: str, coder: Any, readings: tuple[str, ...]) -> Coder:
    columns = archive.array(f"{name}.columns", np.int64, (None,), len(readings))
    if coder is Vocabulary:
        terms, reading = object_array(archive.texts(f"{name}.terms")), readings[columns.item()]
        archive.require(reading in TERMS, f"{name} reads a column that is no text")
        return Vocabulary(columns, reading, terms, archive.array(f"{name}.weights", np.float64, terms.shape))
    shape = (None if coder is Bins else len(columns),)
    parts = [archive.array(f"{name}.{part}", np.float64, shape) for part in coder._fields[1:]]
    archive.require(len(columns) and len(parts[0]), f"{name} is empty")
    archive.require(coder is Bins or (parts[-1] > 0).all(), f"{name} has a scale that is not positive")
    return coder(columns, *parts)
