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
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}")


def machine_memory() -> int | None:
    """Bytes of physical memory, or a container's share if that is less. None where the system won't say."""
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in _cgroup_files():
        with suppress(ValueError, OSError):  # holds "max" when there is no limit
            sizes.append(int(file.read_text()))
    return min(sizes, default=None)


def _cgroup_files() -> list[Path]:
    """The limits of this process's control group and of those above it, in version 2 and in version 1."""
    groups = {Path()}
    with suppress(OSError):
        for _, controllers, group in (line.split(":", 2) for line in OWN_CGROUPS.read_text().splitlines()):
            if not controllers or "memory" in controllers.split(","):
                groups |= {Path(group.lstrip("/")), *Path(group.lstrip("/")).parents}
    return [
        file
        for group in groups
        for file in (CGROUPS / group / "memory.max", CGROUPS / "memory" / group / "memory.limit_in_bytes")
    ]


def require_memory(size: float, what: str) -> None:
    """Refuse at once when `what` needs more bytes than the machine has."""
    available = machine_memory()
    if available is not None and size > available:
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, "
            f"and this machine has {available / 1e9:,.1f} GB"
        )
