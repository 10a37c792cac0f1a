import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dualhgcn_np import InputError, load_dataset
from dualhgcn_np.data import datasets

MADE_UP = {
    "alibaba_edges.txt": b"10\t11\t0\t4\n2\t100\t1\t3\n2\t11\t1\t4\n",
    "alibaba_featu.txt": b"2\t0.5\n10\t0.5\n",
}


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A local server in the place of the authors' repository. Returns the folder that it serves."""
    folder = tmp_path / "served" / "Alibaba"
    folder.mkdir(parents=True)
    for name, content in MADE_UP.items():
        (folder / name).write_bytes(content)
        monkeypatch.setitem(datasets.SHA256, name, hashlib.sha256(content).hexdigest())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(datasets, "SOURCE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield folder
        server.shutdown()


def test_a_dataset_is_downloaded_once_and_its_rows_get_ids_in_numeric_order(upstream):
    for _ in range(2):
        dataset = load_dataset("Alibaba")
        assert dataset.graph.user_ids.tolist() == ["2", "10"] and dataset.graph.user_attributes is None
        assert dataset.graph_with_attributes.user_attributes.column(2).tolist() == [2, 10]
        assert [column.tolist() for column in dataset.item_labels] == [["11", "100"], ["4", "3"]]
        for file in upstream.iterdir():
            file.unlink()


def test_a_damaged_cache_is_downloaded_again(upstream):
    load_dataset("alibaba")
    (datasets.cache_folder() / "alibaba" / "alibaba_edges.txt").write_bytes(b"10\t11\t0\t4\n")
    assert load_dataset("alibaba").graph.n_edges == 3


def test_a_failed_download_keeps_nothing(upstream):
    (upstream / "alibaba_edges.txt").write_bytes(b"<html>Sign in</html>")
    with pytest.raises(InputError, match="wrong checksum"):
        load_dataset("alibaba")
    with pytest.raises(InputError, match=r"cannot download .*DTI.txt.*404"):
        load_dataset("dti")
    assert not datasets.cache_folder().exists()


def test_a_folder_is_checked_and_never_filled(upstream, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_dataset("alibaba", tmp_path)
    (tmp_path / "alibaba").mkdir()
    (tmp_path / "alibaba" / "alibaba_edges.txt").write_bytes(b"1\t2\t0\t4\n")
    with pytest.raises(InputError, match="differs"):
        load_dataset("alibaba", tmp_path)
    with pytest.raises(InputError, match="the datasets are 'dti'"):
        load_dataset("cora", tmp_path)


@pytest.mark.parametrize(
    ("name", "users", "items", "rows", "types", "attributed", "classes"),
    [
        ("dti", 3270, 1567, 16458, 5, 0, None),
        ("amazon", 3781, 5749, 60658, 2, 2, None),
        ("alibaba-s", 1869, 13349, 27036, 3, 0, 5),
        ("alibaba", 6054, 16595, 45734, 3, 1, 5),
    ],
)
def test_the_published_sizes(data_folder, name, users, items, rows, types, attributed, classes):
    dataset = load_dataset(name, data_folder)
    graph, labels = dataset.graph_with_attributes, dataset.item_labels
    assert (graph.n_users, graph.n_items, len(graph.types)) == (users, items, types)
    assert graph.n_edges + graph.summary()["duplicates"] == rows
    assert (
        sum(bool(a and a.known.all()) for a in (graph.user_attributes, graph.item_attributes)) == attributed
    )
    assert (labels and len(set(labels[1]))) == classes
