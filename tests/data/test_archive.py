import io
import json
import os
import pickle
import signal
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import InputError, MultiplexGraph, read_edges
from dualhgcn_np.data.archive import csr_arrays, read_archive, text_array, write_archive
from dualhgcn_np.data.atomic import atomic_write, check_writable, locked
from dualhgcn_np.data.graph_arrays import graph_arrays, read_graph
from dualhgcn_np.graph import limits
from tests.data.contents import everything, rows

GRAPH = MultiplexGraph.from_edges(["a", "a", "b"], [7, 9, 7], times=[1, 2, 3]).with_attributes(
    (["b"], [[1, 2]])
)


@pytest.fixture
def saved(tmp_path):
    write_archive(tmp_path / "model", {"kind": "test", "inner": {"seed": np.int64(3)}}, graph_arrays(GRAPH))
    return tmp_path / "model"


def rewrite(path, change):
    with np.load(path) as stored:
        arrays = {name: array for name, array in (dict(stored) | change).items() if array is not None}
    with open(path, "wb") as file:
        np.savez(file, **arrays)


def test_what_is_saved_comes_back(saved):
    archive = read_archive(saved)
    assert archive.header == {"kind": "test", "inner": {"seed": 3}}
    assert everything(read_graph(archive)) == everything(GRAPH)
    assert [path.name for path in saved.parent.iterdir()] == ["model"]


def test_how_a_graph_was_read_comes_back_through_an_open_file(file):
    path = file("ref,who,type,date,qty\n7,a,x|y,13/01/2024,2\n")
    graph, buffer = read_edges(path, "who", "ref", type_separator="|"), io.BytesIO()
    write_archive(buffer, {}, graph_arrays(graph))
    buffer.seek(0)
    loaded = read_graph(read_archive(buffer))
    assert everything(loaded) == everything(graph) and list(loaded.columns.items()) == [
        *graph.columns.items()
    ]
    assert (loaded.time_format, loaded.type_separator) == ("day-first", "|")
    with pytest.raises(InputError, match="binary mode"):
        read_archive(io.StringIO())


def format_1(path, **changes):
    arrays = {
        "graph.types": text_array(["4.0", "buy"]),
        "graph.skipped": np.int64(0),
        "graph.user_ids.text": text_array(["a", "b"]),
        "graph.item_ids.int64": np.int64([7, 9]),
        "graph.edges.0.indptr": np.int32([0, 2, 2]),
        "graph.edges.0.indices": np.int32([0, 1]),
        "graph.row_counts.0": np.int32([1, 2]),
        "graph.times.0": np.array([17e11, 16e11]),
        "graph.edges.1.indptr": np.int32([0, 0, 1]),
        "graph.edges.1.indices": np.int32([1]),
        "graph.row_counts.1": np.int32([1]),
        "graph.times.1": np.array([15e11]),
    } | {f"graph.edges.0.{part}": np.int32(values) for part, values in changes.items()}
    header = {"format": "dualhgcn-np", "version": 1, "arrays": sorted(arrays), "contents": {}}
    np.savez(path, header=text_array([json.dumps(header)]), **arrays)
    return read_archive(path)


def test_an_edge_of_format_1_becomes_an_event_for_each_of_its_rows(tmp_path):
    archive = format_1(tmp_path / "old.npz")
    graph = read_graph(archive)
    assert rows(graph) == [("a", 7, "4.0", 17e8), *[("a", 9, "4.0", 16e8)] * 2, ("b", 9, "buy", 15e8)]
    assert (archive.version, graph.dated, graph.type_index(4)) == (1, True, 0)


@pytest.mark.parametrize("changes", [{"indices": [0, 2]}, {"indices": [1, 1]}, {"indptr": [0, 3, 2]}])
def test_damage_in_format_1_is_refused(tmp_path, changes):
    with pytest.raises(InputError, match="damaged"):
        read_graph(format_1(tmp_path / "old.npz", **changes))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no flock")
def test_changes_at_once_under_the_lock_lose_nothing(file):
    path = file("")

    def append(letter):
        with locked(path):
            before = path.read_text()
            time.sleep(0.005)
            with atomic_write(path, "w") as output:
                output.write(before + letter)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, "abcdefgh"))
    assert sorted(path.read_text()) == list("abcdefgh")


@pytest.mark.parametrize(
    "name",
    ["memory.max", "job/memory.max", "memory/memory.limit_in_bytes", "memory/job/step/memory.limit_in_bytes"],
)
def test_a_containers_memory_limit_counts(tmp_path, monkeypatch, file, name):
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", file("4:memory:/job/step\n0::/job/step\n", "cgroup"))
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    file("1000\n", name)
    assert limits.machine_memory() == 1000


def test_arrays_are_ready_for_kernels(saved):
    weights, matrix = np.arange(200_000, dtype=np.float32).reshape(-1, 8).T, sp.csr_array(np.eye(3) * 2)
    write_archive(saved, {}, {"w": weights, "none": np.zeros((0, 2)), **csr_arrays("m", matrix, values=True)})
    archive = read_archive(saved)
    loaded = archive.array("w", "float32", (8, None))
    assert np.array_equal(loaded, weights) and archive.array("none", float, (None, 2), below=1).size == 0
    assert loaded.flags.writeable and loaded.flags.c_contiguous and loaded.ctypes.data % 64 == 0
    assert np.array_equal(archive.csr("m", (3, 3), float).toarray(), matrix.toarray())


def test_every_truncation_is_refused(saved):
    for size in reversed(range(saved.stat().st_size)):
        os.truncate(saved, size)
        with pytest.raises(InputError, match="damaged"):
            read_archive(saved)


def test_a_flipped_bit_is_refused_or_changes_nothing(saved):
    whole, refused = saved.read_bytes(), 0
    for place in range(0, len(whole), 3):
        with open(saved, "r+b") as file:
            file.write(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        try:
            archive = read_archive(saved)
        except InputError:
            refused += 1
        else:
            assert everything(read_graph(archive)) == everything(GRAPH) and archive.header["inner"] == {
                "seed": 3
            }
    assert refused > len(whole) / 6


def test_foreign_files_are_refused(saved):
    saved.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(InputError, match="not a dualhgcn-np model file"):
        read_archive(saved)
    for save, array in [
        (np.savez, np.ones(3)),
        (np.savez, np.array([{}])),
        (np.savez_compressed, np.ones(3)),
    ]:
        with open(saved, "wb") as file:
            save(file, header=array)
        with pytest.raises(InputError, match="not a dualhgcn-np model file"):
            read_archive(saved)


def test_a_huge_declared_array_is_not_allocated(saved):
    member = io.BytesIO()
    np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(saved, "a") as bundle:
        bundle.writestr("huge.npy", member.getvalue())
    with pytest.raises(InputError, match="declares the shape"):
        read_archive(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3, which is newer.*upgrade"),
        ({"version": 0}, "no format version"),
        ({"version": "1"}, "wrong type"),
        ({"format": "other"}, "another program"),
        ({"contents": []}, "wrong type"),
    ],
)
def test_a_wrong_header_is_refused(saved, change, message):
    with np.load(saved) as stored:
        header = json.loads(stored["header"].tobytes())
    rewrite(saved, {"header": text_array([json.dumps(header | change)])})
    with pytest.raises(InputError, match=message):
        read_archive(saved)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("header", text_array(["[" * 100_000]), "damaged"),
        ("header", text_array(["[]"]), "no format"),
        ("graph.events.times", None, "missing"),
        ("graph.events.times", np.array([1, np.nan, 3]), "NaN"),
        ("graph.events.times", np.ones(4), "shape"),
        ("graph.events.times", np.array([2.0, 1, 3]), "not sorted"),
        ("graph.events.users", np.int32([0, 1, 0]), "not sorted"),
        ("graph.events.items", np.int32([0, 2, 0]), "out of range"),
        ("graph.events.items", np.int32([-1, 1, 0]), "out of range"),
        ("graph.events.types", np.int32([0, 0, 1]), "out of range"),
        ("graph.events.items", np.int64([0, 1, 0]), "int64"),
        ("graph.user_ids.text", text_array(["a", "a"]), "repeat"),
        ("graph.user_ids.text", np.uint8([255, 0, 97]), "decode"),
        ("graph.user_attributes.known", np.uint8([0, 2]).view(bool), "no bool"),
    ],
)
def test_a_well_formed_file_with_unusable_contents_is_refused(saved, name, array, message):
    rewrite(saved, {name: array})
    with pytest.raises(InputError, match=message):
        read_graph(read_archive(saved))


def test_reading_the_header_gives_the_same_error(saved):
    archive = read_archive(saved)
    assert archive.field("inner", "seed", kind=(int, type(None))) == 3
    for keys in (["inner", "size"], ["kind", "x"], ["kind"]):
        with pytest.raises(InputError, match="damaged"):
            archive.field(*keys, kind=int)
    with pytest.raises(InputError, match=r"damaged.*'size'"), archive.checking():
        archive.header["inner"]["size"]


def test_what_could_not_be_loaded_is_not_saved(saved):
    with pytest.raises(InputError, match="finite"):
        write_archive(saved, {}, {"w": np.array([np.inf])})
    assert read_archive(saved).header["kind"] == "test"


SAVE = """
import os, resource, signal, sys
import numpy as np
from dualhgcn_np.data.archive import write_archive
{}
write_archive(sys.argv[1], {{}}, {{"w": np.ones(1_000_000)}})
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_save_that_fails_leaves_the_old_file_whole(saved, fault):
    setup = {
        "kill": "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)",
        "full disk": "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))",
    }
    before = saved.read_bytes()
    done = subprocess.run(
        [sys.executable, "-c", SAVE.format(setup[fault]), saved], capture_output=True, text=True
    )
    assert saved.read_bytes() == before
    if fault == "kill":
        assert done.returncode == -signal.SIGKILL
    else:
        assert f"File too large: '{saved}'" in done.stderr and list(saved.parent.iterdir()) == [saved]


def test_replacing_keeps_the_link_and_the_permissions(saved):
    link = saved.with_name("link")
    link.symlink_to(saved)
    saved.chmod(0o600)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink() and saved.read_bytes() == b"new" and saved.stat().st_mode & 0o777 == 0o600


def test_a_path_that_cannot_be_written_is_refused_beforehand(tmp_path):
    for path, message in ((tmp_path, "a folder"), (tmp_path / "no" / "model", "does not exist")):
        with pytest.raises(InputError, match=message):
            check_writable(path)
    check_writable(tmp_path / "model")
    assert not list(tmp_path.iterdir())
