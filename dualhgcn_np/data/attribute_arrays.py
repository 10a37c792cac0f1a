"""Attributes as arrays of a model file."""

import numpy as np

from dualhgcn_np.data.archive import Archive, text_array
from dualhgcn_np.graph.attributes import Attributes


def attribute_arrays(name: str, attributes: Attributes | None) -> dict[str, np.ndarray]:
    if attributes is None:
        return {}
    names = {f"{name}.names": text_array(attributes.names)} if attributes.names else {}
    return {name: attributes.values, f"{name}.known": attributes.known, **names}


def read_attribute_arrays(archive: Archive, name: str, n_nodes: int) -> Attributes | None:
    if name not in archive:
        return None
    values = archive.array(name, np.float64, (n_nodes, None))
    archive.require(values.size, f"{name} has no columns")
    names = tuple(archive.texts(f"{name}.names")) if f"{name}.names" in archive else ()
    archive.require(len(names) in (0, values.shape[1]), f"{name} has a wrong number of names")
    return Attributes(values, archive.array(f"{name}.known", np.bool_, (n_nodes,)), names)
