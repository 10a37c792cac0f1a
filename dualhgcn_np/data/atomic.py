"""Writing a file so that it is either wholly new or wholly as it was, and by one process at a time."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from dualhgcn_np.errors import InputError

FilePath = str | os.PathLike[str]


def _is_stream(path: FilePath) -> bool:
    """Devices, pipes and open descriptors are written in place: a rename would destroy or miss them."""
    name = os.path.abspath(path)
    if name in ("/dev/stdout", "/dev/stderr") or name.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)


def _target(path: FilePath) -> Path:
    """The file to replace. A symbolic link stays, and what it points to is replaced."""
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise InputError(f"cannot write {path}: that is a folder; give a file name")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {path}: the file is read-only")
    return target


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")


def check_writable(path: FilePath) -> None:
    """Fail now if `atomic_write(path)` would fail to start, so that no work is done in vain."""
    if _is_stream(path):
        return
    probe = _temporary_beside(_target(path))
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    probe.unlink()


@contextmanager
def atomic_write(path: FilePath, mode: str = "wb") -> Iterator[IO[Any]]:
    """Yield an open file (binary, or UTF-8 text with mode "w") that replaces `path` once the block succeeds.

    The bytes go to a temporary file in the same folder, which is flushed to disk and then renamed.
    """
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    if _is_stream(path):
        with open(path, mode.replace("w", "a"), **text) as file:  # "a" respects a shell's >>
            yield file
        return
    target = _target(path)
    temporary = _temporary_beside(target)
    try:
        with open(temporary, mode.replace("w", "x"), **text) as file:
            if target.exists():
                os.chmod(temporary, stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)  # a full disk names no file
        raise
    finally:
        if temporary.exists():
            temporary.unlink()


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Wait until no other process holds `path`, and hold it. Use it from reading a file to replacing it.

    The lock ends with its process, so a kill leaves nothing behind. Windows has no such lock.
    """
    while sys.platform != "win32" and os.path.isfile(path):
        import fcntl

        with open(
            path, "r+b" if os.access(path, os.W_OK) else "rb"
        ) as file:  # NFS locks only what it may write
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):  # or else it was replaced meanwhile
                yield
                return
    yield
