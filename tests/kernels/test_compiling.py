"""The compiler and its cache, and how they behave in other people's processes."""

import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from dualhgcn_np.kernels import cache
from dualhgcn_np.kernels.compiling import inline, kernel
from dualhgcn_np.kernels.threads import allowed_threads


class Pair(NamedTuple):
    left: np.ndarray
    right: np.ndarray


def declared(function):
    """A kernel as if it stood in one of the package's modules, with nothing compiled in this process."""
    copy = type(function)(function.__code__, globals() | {"__name__": "dualhgcn_np.kernels.sparse"})
    return kernel(copy)


def smaller_end(pair):
    return min(pair.left[0], pair.right[-1])


PAIR = Pair(np.array([3, 1]), np.array([9.0, 2.5]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folders", lambda: [tmp_path / "first", tmp_path / "second"])
    monkeypatch.setattr(cache, "unsaved", [])
    return tmp_path


def compiles():
    function = declared(smaller_end)
    assert function(PAIR) == 2.5
    return bool(function.stats.cache_misses)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:999] + b"?!" + b[1001:]])
def test_a_damaged_kernel_is_compiled_again_and_repaired(folder, damage):
    assert [compiles(), compiles()] == [True, False]
    (path,) = (folder / "first").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_folder_that_cannot_be_written_is_passed_over(folder):
    (folder / "first").touch()  # a file in its place, because root ignores permissions
    assert [compiles(), compiles()] == [True, False]


def test_with_no_folder_each_process_compiles(folder):
    (folder / "first").touch()
    (folder / "second").touch()
    assert [compiles(), compiles()] == [True, True]
    assert len(cache.unsaved) == 2


@inline
def _tail(values):
    return values[1:]


@inline
def _sum(pair):
    return pair.left[1:][0] + pair.right[0]


def borrows_and_owns(values):
    made = _tail(np.zeros(4, np.float64))
    made[0] = _sum(Pair(values, _tail(values))) + max(len(made), 2)
    return made


def test_arrays_live_just_as_long_as_they_are_needed():
    function, values = declared(borrows_and_owns), np.array([1.0, 2.0])
    function(values)
    references = sys.getrefcount(values)
    results = [function(values * n) for n in range(50)] + [function(values)]
    assert [list(result) for result in results] == [[4 * n + 3, 0, 0] for n in (*range(50), 1)]
    assert sys.getrefcount(values) == references


def test_jitclass_works_beside_us():
    @numba.experimental.jitclass([("x", numba.int64)])
    class Box:
        def __init__(self):
            self.x = 1

    assert Box().x == 1


def test_kernels_run_when_numba_is_switched_off_and_leave_it_off(folder):
    script = """
import numba, numpy as np
from dualhgcn_np.embedding.search import DotProductIndex
x = np.eye(3, dtype=np.float32)
assert DotProductIndex(x).top(x, 1)[0].ravel().tolist() == [0, 1, 2]
assert numba.njit(plain := lambda: 0) is plain
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(folder)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@pytest.mark.parametrize(
    ("variables", "files", "expected"),
    [
        ({}, {}, 8),
        ({"OMP_NUM_THREADS": "3,1"}, {}, 3),
        ({"OMP_NUM_THREADS": "many"}, {"cpu.max": "max 100000\n"}, 8),
        ({"OMP_NUM_THREADS": "64"}, {"cpu.max": "150000 100000\n"}, 2),
        ({}, {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({}, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"NUMBA_NUM_THREADS": "8", "OMP_NUM_THREADS": "1"}, {"cpu.max": "100000 100000\n"}, 8),
    ],
)
def test_threads_keep_to_the_quota_and_the_environment(folder, monkeypatch, variables, files, expected):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 8)
    monkeypatch.setattr(os, "environ", variables)
    (folder / "cpu").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    assert allowed_threads(folder) == expected
