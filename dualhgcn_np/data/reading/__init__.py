"""The readers of users' files and tables.

Text passes through lines.py, rows.py and text_table.py, and other tables through frames.py. Then layout.py
finds the header, choosing.py gives the columns their roles, and collecting.py builds the graph.
"""

from dualhgcn_np.data.reading.attribute_files import read_attributes
from dualhgcn_np.data.reading.edge_files import as_graph, holds_events, read_edges
from dualhgcn_np.data.reading.frames import is_table
from dualhgcn_np.data.reading.node_files import read_forbidden, read_ids, read_labels, read_pairs

__all__ = [
    "as_graph",
    "holds_events",
    "is_table",
    "read_attributes",
    "read_edges",
    "read_forbidden",
    "read_ids",
    "read_labels",
    "read_pairs",
]
