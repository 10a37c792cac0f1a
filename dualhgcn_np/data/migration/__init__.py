"""Model files of format 1 become format 2 in memory, so that no other code knows the older one.

Each step rewrites its own part of `archive.header` and `archive.arrays`, and skips a file without that part.
"""

from typing import TYPE_CHECKING

from dualhgcn_np.data.migration import attributes, embedding, graph, ranker

if TYPE_CHECKING:
    from dualhgcn_np.data.archive import Archive

STEPS = [
    graph.migrate,
    embedding.migrate,
    attributes.migrate,
    ranker.migrate,
]


def migrate(archive: "Archive") -> None:
    with archive.checking():
        for step in STEPS:
            step(archive)
