"""Every feature through Python and the command line, on a generated log and on one ten times its size.

Beside each stands a peer or a bound on the large log. The column "Job" says how much the work itself grows.
Needs pandas, pyarrow, implicit and LightGBM.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import processes
from benchmarks.breadth_features import GROUPS, Feature, Job, Setup
from benchmarks.tables import duration, header, median_seconds, row, timed

WARMING_EVENTS = 3000
STARTS = {
    "`dualhgcn --help`": ["-m", "dualhgcn_np", "--help"],
    "Import `Recommender`": ["-c", "from dualhgcn_np import Recommender"],
    "Import Numba and SciPy alone": ["-c", "import numba, scipy.sparse"],
}


@cache
def seconds_of(job: Job) -> float:
    """The first run stands if it is long. Otherwise it only warms up."""
    first = timed(job)[1]
    return first if first > 0.5 else median_seconds(job, 3 if first > 0.01 else 21)


def growth(small: float, large: float) -> list[str]:
    return [duration(small), duration(large), f"{large / small:.1f}×"]


def report(name: str, small: Feature, large: Feature, with_commands: bool) -> None:
    python = [seconds_of(feature.python) for feature in (small, large)]
    peer, commands = seconds_of(large.peer.job), [""] * 3
    if with_commands and large.command:
        commands = growth(*(processes.dualhgcn(*feature.command)[0] for feature in (small, large)))
    beside = f"{large.peer.name}: {duration(peer)}", f"{python[1] / peer:.1f}×"
    row(name, "10×" if large.grows else "1×", *growth(*python), *commands, *beside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=f"default: {' '.join(GROUPS)}")
    parser.add_argument("--events", type=int, default=20_000, help="of the small log; default: 20,000")
    parser.add_argument("--no-commands", dest="commands", action="store_false")
    arguments = parser.parse_args()
    if set(arguments.groups) - set(GROUPS):
        parser.error(f"the groups are {', '.join(GROUPS)}")
    if arguments.commands:
        header("Start", "Time")
        for name, words in STARTS.items():
            row(name, duration(np.median([processes.python(*words)[0] for _ in range(3)])))
    sizes = WARMING_EVENTS, arguments.events, 10 * arguments.events
    header(
        "Feature", "Job", f"{sizes[1]:,} events", f"{sizes[2]:,} events", "Growth", "Command, small",
        "Command, large", "Growth", "Peer or bound, large", "Ours to it",
    )  # fmt: skip
    with tempfile.TemporaryDirectory() as folder:
        setups = [Setup(size, Path(tempfile.mkdtemp(dir=folder))) for size in sizes]
        for group in arguments.groups:
            warming, small, large = map(GROUPS[group], setups)
            for name, feature in warming.items():
                feature.python()  # compiles
                report(name, small[name], large[name], arguments.commands)


if __name__ == "__main__":
    main()
