import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp

from dualhgcn_np import InputError, MultiplexGraph
from dualhgcn_np.data.archive import (
    csr_arrays,
    graph_arrays,
    read_archive,
    read_graph,
    text_array,
    write_archive,
)
from dualhgcn_np.data.atomic import atomic_write, check_writable
from tests.data.contents import everything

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
    for place in range(len(whole)):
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
    assert refused > len(whole) / 2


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
        ({"version": 2}, "version 2, which is newer.*upgrade"),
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
        ("graph.times.0", None, "missing"),
        ("graph.times.0", np.array([1, np.nan, 3]), "NaN"),
        ("graph.times.0", np.ones(4), "shape"),
        ("graph.edges.0.indices", np.int32([0, 2, 0]), "out of range"),
        ("graph.edges.0.indices", np.int32([-1, 1, 0]), "out of range"),
        ("graph.edges.0.indices", np.int32([1, 0, 0]), "not sorted"),
        ("graph.edges.0.indices", np.int32([1, 1, 0]), "distinct"),
        ("graph.edges.0.indices", np.int64([0, 1, 0]), "int64"),
        ("graph.edges.0.indptr", np.int32([0, 4, 3]), "out of range"),
        ("graph.edges.0.indptr", np.int32([0, 2, 9]), "out of range"),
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
