"""Attributes of nodes. A table (catalogue.py) has its columns read (columns.py), is attached to the nodes
(attaching.py), and becomes sparse terms (coders.py)."""

from dualhgcn_np.graph.attributes.aligned import Attributes
from dualhgcn_np.graph.attributes.attaching import attach, match_ids, merge_attributes
from dualhgcn_np.graph.attributes.catalogue import Catalogue, as_catalogue

__all__ = ["Attributes", "Catalogue", "as_catalogue", "attach", "match_ids", "merge_attributes"]
