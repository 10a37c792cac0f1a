"""Model files: one .npz with a JSON header. Every array is checked here, before any kernel can see it."""

import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from dualhgcn_np.data.atomic import FilePath
from dualhgcn_np.data.migration import migrate
from dualhgcn_np.data.npz import read_npz, write_npz
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.matrices import ones_csr

FORMAT, VERSION = "dualhgcn-np", 2
ModelFile = FilePath | IO[bytes]


class ArchiveError(InputError):
    """A model file cannot be used."""


def _damaged(path: FilePath, cause: object) -> ArchiveError:
    return ArchiveError(f"{path} is damaged, or is not a {FORMAT} model file: {cause}")


def _name(file: ModelFile) -> FilePath:
    if isinstance(file, str | os.PathLike):
        return file
    if isinstance(file, io.TextIOBase) or not (hasattr(file, "read") or hasattr(file, "write")):
        raise InputError(
            f"a model file is a path or a file opened in binary mode, not a {type(file).__name__}"
        )
    return name if isinstance(name := getattr(file, "name", None), str) else "the open file"


def write_archive(file: ModelFile, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write `header` (anything JSON holds) and arrays of finite numbers. An old file stays until then."""
    path = _name(file)
    for name, array in arrays.items():
        if name == "header" or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"cannot save {path}: {name} is not an array of finite numbers")
    envelope = {"format": FORMAT, "version": VERSION, "arrays": sorted(arrays), "contents": header}
    text = json.dumps(envelope, allow_nan=False, default=np.generic.item)
    write_npz(file, {"header": np.frombuffer(text.encode(), np.uint8), **arrays})


def read_archive(source: ModelFile) -> "Archive":
    """Read the whole file and verify its checksums and its version."""
    path = _name(source)
    with open(source, "rb") if isinstance(source, str | os.PathLike) else nullcontext(source) as file:
        in_place = source is path and file.seekable()
        stream = file if in_place else io.BytesIO(file.read())
        try:
            arrays = read_npz(stream)
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy's header parser raise a dozen kinds
            raise _damaged(path, str(error) or "it is cut short") from None
    envelope = Archive(path, {}, arrays)
    with envelope.checking():
        envelope.header = json.loads(envelope.array("header", np.uint8, (None,)).tobytes())
    envelope.require(envelope.field("format", kind=str) == FORMAT, "another program wrote it")
    version = envelope.field("version", kind=int)
    if version > VERSION:
        raise ArchiveError(
            f"{path} has format version {version}, which is newer than this release reads ({VERSION}); "
            f"upgrade {FORMAT}"
        )
    envelope.require(version >= 1, f"there is no format version {version}")
    del arrays["header"]
    envelope.require(envelope.field("arrays", kind=list) == sorted(arrays), "arrays are missing or added")
    archive = Archive(path, envelope.field("contents", kind=dict), arrays, version)
    if version < VERSION:
        migrate(archive)
    return archive


@dataclass(eq=False, repr=False)
class Archive:
    """The contents of a model file. Each accessor is told what to expect, or raises `ArchiveError`."""

    path: FilePath
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]
    version: int = VERSION  # of the file; the contents are always in today's format

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def require(self, holds: Any, fault: str) -> None:
        if not holds:
            raise _damaged(self.path, fault)

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Within this block, a missing or unusable value is reported as damage to the file."""
        try:
            yield
        except ArchiveError:
            raise
        except KeyError as error:
            raise _damaged(self.path, f"it has no {error}") from None
        except (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
            raise _damaged(self.path, error) from None

    def field(self, *keys: str, kind: type | tuple[type, ...]) -> Any:
        """header[keys[0]][keys[1]]..., whose type must be exactly `kind`, or one of several."""
        value: Any = self.header
        for key in keys:
            self.require(isinstance(value, dict) and key in value, f"its header has no {'.'.join(keys)}")
            value = value[key]
        kinds = kind if isinstance(kind, tuple) else (kind,)
        self.require(type(value) in kinds, f"{'.'.join(keys)} in its header is of the wrong type")
        return value

    def array(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | None], below: int | None = None
    ) -> np.ndarray:
        """Writable, aligned and finite. None in `shape` is any size, and indices must be in [0, below)."""
        self.require(name in self, f"it has no array {name}")
        array = self.arrays[name]
        self.require(array.dtype == dtype, f"{name} is {array.dtype}, not {np.dtype(dtype)}")
        self.require(
            array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)),
            f"{name} has the shape {array.shape}, not {tuple(shape)}",
        )
        if array.dtype.kind == "f":
            self.require(np.isfinite(array).all(), f"{name} holds NaN or infinity")
        if array.dtype == bool:
            self.require(array.view(np.uint8).max(initial=0) <= 1, f"{name} holds a byte that is no bool")
        if below is not None and array.size:
            self.require(array.min() >= 0 and array.max() < below, f"{name} holds an index out of range")
        return array

    def csr(self, name: str, shape: tuple[int, int], dtype: DTypeLike | None = None) -> sp.csr_array:
        """The inverse of `csr_arrays`: float32 ones, or with `dtype` the stored values."""
        indices = self.array(f"{name}.indices", np.int32, (None,), below=shape[1])
        indptr = self.array(f"{name}.indptr", np.int32, (shape[0] + 1,))
        self.require(
            indptr[0] == 0 and indptr[-1] == len(indices) and (indptr[1:] >= indptr[:-1]).all(),
            f"{name}.indptr holds an index out of range",
        )
        rising = np.ones(len(indices) + 1, bool)
        np.greater(indices[1:], indices[:-1], out=rising[1:-1])
        rising[indptr] = True
        self.require(rising.all(), f"{name}.indices are not sorted and distinct within each row")
        matrix = ones_csr(indices, indptr, shape)
        if dtype is not None:
            matrix.data = self.array(f"{name}.data", dtype, indices.shape)
        return matrix

    def texts(self, name: str) -> list[str]:
        """The inverse of `text_array`."""
        with self.checking():
            return self.array(name, np.uint8, (None,)).tobytes().decode().split("\0")


def csr_arrays(name: str, matrix: sp.csr_array, values: bool = False) -> dict[str, np.ndarray]:
    """The entries of a matrix with sorted indices, and with `values` also its data."""
    arrays = {f"{name}.{part}": np.asarray(getattr(matrix, part), np.int32) for part in ("indices", "indptr")}
    return arrays | ({f"{name}.data": matrix.data} if values else {})


def text_array(texts: Sequence[str]) -> np.ndarray:
    """One or more strings as UTF-8, with NUL between them, which no id or type may hold."""
    return np.frombuffer("\0".join(texts).encode(), np.uint8)
