"""The readers of users' files. Text passes through lines.py, rows.py, table.py and then layout.py."""

from dualhgcn_np.data.reading.attribute_files import read_attributes
from dualhgcn_np.data.reading.edge_files import read_edges
from dualhgcn_np.data.reading.node_files import read_ids, read_labels, read_pairs

__all__ = ["read_attributes", "read_edges", "read_ids", "read_labels", "read_pairs"]
