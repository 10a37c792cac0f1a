"""Plain .npz files: no pickle, 64-byte aligned arrays, and no more memory than the file's own size."""

import math
import os
import zipfile
from collections.abc import Mapping
from contextlib import nullcontext
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from dualhgcn_np.data.atomic import FilePath, atomic_write

ALIGNMENT = 64
BLOCK = 1 << 18  # small enough to be copied and checksummed in the processor's cache


def write_npz(path: FilePath | IO[bytes], arrays: Mapping[str, np.ndarray]) -> None:
    """Like `np.savez`, but atomic, to exactly this path, and the same arrays give the same bytes."""
    with atomic_write(path) if isinstance(path, str | os.PathLike) else nullcontext(path) as file:
        unseekable: Any = SimpleNamespace(write=file.write, flush=file.flush)  # as pipes and devices need
        with zipfile.ZipFile(unseekable, "w") as bundle:
            for name, array in arrays.items():
                with bundle.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    npy.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def read_npz(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Every array, with its checksum verified. `np.load` would allocate whatever size a header declares."""
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as bundle:
        members = bundle.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed")
        if sum(member.file_size for member in members) > size:
            raise ValueError("it declares more data than it holds")
        return {member.filename.removesuffix(".npy"): _read_array(bundle, member) for member in members}


def _read_array(bundle: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with bundle.open(member) as stream:
        npy.read_magic(stream)
        shape, by_column, dtype = npy.read_array_header_1_0(stream)
        size = member.file_size - stream.tell()
        if dtype.kind not in "biuf":
            raise ValueError(f"{member.filename} does not hold plain numbers")
        if math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{member.filename} declares the shape {shape}, but holds {size:,} bytes")
        spare = np.empty(size + ALIGNMENT, np.uint8)
        data = spare[-spare.ctypes.data % ALIGNMENT :][:size]
        for start in range(0, size, BLOCK):
            data.data[start : start + BLOCK] = stream.read(BLOCK)
    return np.asarray(data.view(dtype).reshape(shape, order="F" if by_column else "C"), order="C")
