"""The ranker of format 1 read inputs that no longer exist, so the file asks for a new one instead."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dualhgcn_np.data.archive import Archive


def migrate(archive: "Archive") -> None:
    if archive.header.get("kind") == "Recommender":
        archive.header["untrained"] = {name: archive.header.pop(name) for name in ("target", "ranker")}
