"""The paper's four datasets, from a folder or from the authors' repository (MIT licence)."""

import hashlib
import http.client
import logging
import os
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dualhgcn_np.data.atomic import FilePath, atomic_write
from dualhgcn_np.data.reading import read_edges, read_labels
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.ids import object_array, quote, quote_some
from dualhgcn_np.graph.multiplex import MultiplexGraph
from dualhgcn_np.lazy import lazy

log = logging.getLogger("dualhgcn_np")

SOURCE = (
    "https://raw.githubusercontent.com/xuehansheng/DualHGCN/7d4500f81fea76291fb5a2c3088b62f793a894c4/data"
)
LARGEST_DOWNLOAD = 1 << 24
SHA256 = {
    "DTI.txt": "95a9f760469a18e10f978a5601ce677f2c80841c121d5ea7139a07806ea7d3a0",
    "amazon_edges.txt": "538e8f0ad735785573d093ce034259dc482148aa9d3385129919033047a457db",
    "amazon_featu.txt": "d2c4c677c4d582b2419ebba80deff05dc629268debf00b36e681a2f84827feb6",
    "amazon_featv.txt": "fe0518f88a318cccb20f22ca4e8c54d5119590d5f869795ef56390c1f2665854",
    "alibaba_s.txt": "8635646a4e68d4e328472ce28b663765b94ce83fb9f5a830e18e32012c9a0caf",
    "alibaba_edges.txt": "b61f39a0362bdbcd421a6340ab726663c05e36c8040d1bc3d713aab0503ceb41",
    "alibaba_featu.txt": "67cc108bd780238fadfba189c980fbc22bcd8a6708124c3975da19f248a53d67",
}


@dataclass(frozen=True)
class Files:
    upstream_folder: str
    edges: str
    user_attributes: str | None = None
    item_attributes: str | None = None
    has_labels: bool = False


DATASETS = {
    "dti": Files("DTI", "DTI.txt"),
    "amazon": Files("Amazon", "amazon_edges.txt", "amazon_featu.txt", "amazon_featv.txt"),
    "alibaba-s": Files("Alibaba_s", "alibaba_s.txt", has_labels=True),
    "alibaba": Files("Alibaba", "alibaba_edges.txt", "alibaba_featu.txt", has_labels=True),
}


def load_dataset(name: str, folder: FilePath | None = None) -> "Dataset":
    """Load "dti", "amazon", "alibaba-s" or "alibaba".

    With `folder`, files come from folder/name/ and nothing is downloaded. Without it they are downloaded
    once, into `cache_folder()`.
    """
    key = str(name).lower().replace("_", "-")
    if key not in DATASETS:
        raise InputError(f"unknown dataset {quote(name)}; the datasets are {quote_some(list(DATASETS), 4)}")
    return Dataset(key, None if folder is None else Path(folder))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dualhgcn-np"


class Dataset:
    """graph: the edges alone. Attributes and labels are read when they are first used."""

    def __init__(self, name: str, folder: Path | None) -> None:
        self.name, self._folder, self._files = name, folder, DATASETS[name]
        self._edges = self._fetch(self._files.edges)
        self.graph = read_edges(self._edges, 1, 2, 3, header=False)

    @lazy
    def graph_with_attributes(self) -> MultiplexGraph:
        """The graph with what attributes there are: Amazon's for both sides, and Alibaba's for users."""
        return self.graph.with_attributes(
            self._attributes(self._files.user_attributes, self.graph.user_ids),
            self._attributes(self._files.item_attributes, self.graph.item_ids),
        )

    @lazy
    def item_labels(self) -> tuple[np.ndarray, np.ndarray] | None:
        """(ids, labels) in the order of `graph.item_ids`, for the two Alibaba datasets."""
        return read_labels(self._edges, 2, 4, header=False) if self._files.has_labels else None

    def _attributes(self, file: str | None, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """These files have no ids: row n belongs to the n-th id in numeric order."""
        if file is None:
            return None
        return object_array(sorted(ids, key=int)), np.loadtxt(self._fetch(file), ndmin=2)

    def _fetch(self, file: str) -> Path:
        path = (self._folder or cache_folder()) / self.name / file
        if path.is_file() and _is_intact(file, path.read_bytes()):
            return path
        if self._folder is not None:
            fault = "differs from the published file" if path.exists() else "does not exist"
            raise InputError(f"{path} {fault}; get it from {self._address(file)}")
        self._download(file, path)
        return path

    def _address(self, file: str) -> str:
        return f"{SOURCE}/{self._files.upstream_folder}/{file}"

    def _download(self, file: str, path: Path) -> None:
        address = self._address(file)
        log.info(f"downloading {address}")
        try:
            with urllib.request.urlopen(address, timeout=30) as response:
                content = response.read(LARGEST_DOWNLOAD)
        except (OSError, http.client.HTTPException) as error:
            raise InputError(f"cannot download {address}: {error}; or save it yourself as {path}") from None
        if not _is_intact(file, content):
            raise InputError(f"the download of {address} has the wrong checksum, and was not kept")
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as output:
            output.write(content)


def _is_intact(file: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256[file]
