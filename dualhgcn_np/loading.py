"""Opens a model file."""

from dualhgcn_np.data.archive import read_archive
from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.embedding.model import DualHGCN
from dualhgcn_np.ranking.recommender import Recommender


def load(path: FilePath) -> DualHGCN | Recommender:
    """The `DualHGCN` or `Recommender` that was saved there. Nothing in the file is ever run."""
    archive = read_archive(path)
    kind = archive.field("kind", kind=str)
    archive.require(kind in ("DualHGCN", "Recommender"), f"it holds a {kind[:40]!r}, not a model")
    return (DualHGCN if kind == "DualHGCN" else Recommender).from_archive(archive)
