"""Stated limits, set well above real use, and the check that a job fits in memory."""

import os
from contextlib import suppress
from pathlib import Path

from dualhgcn_np.errors import InputError

# Edges are sorted by one int64 key below MAX_TYPES × MAX_NODES², and CSR indices are int32.
MAX_NODES = 90_000_000
MAX_TYPES = 1_000
MAX_EDGES = 2_000_000_000
MAX_WIDTH = 65_536
MAX_LINE = 4_000_000


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}")


def machine_memory() -> int | None:
    """Bytes of physical memory, or a container's share if that is less. None where the system won't say."""
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):  # holds "max" when there is no limit
        sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(sizes, default=None)


def require_memory(size: float, what: str) -> None:
    """Refuse at once when `what` needs more bytes than the machine has."""
    available = machine_memory()
    if available is not None and size > available:
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, "
            f"and this machine has {available / 1e9:,.1f} GB"
        )
