"""Stacked rows, cut into chunks of nodes. A *run* is one hypergraph of one chunk."""

from typing import NamedTuple

import numpy as np

from dualhgcn_np.kernels.compiling import inline
from dualhgcn_np.kernels.vectors import at

CHUNK = 128  # the most nodes in a chunk


class Chunks(NamedTuple):
    """Run number chunk · hypergraphs + h has an *entry* for each node of the chunk that is not idle in h."""

    hypergraphs: int
    task_starts: np.ndarray  # into the chunks; a task holds nodes of one side
    sides: np.ndarray  # of each task
    node_starts: np.ndarray  # of each chunk, into `nodes`
    nodes: np.ndarray
    message_starts: np.ndarray  # of each run
    message_stops: np.ndarray
    messages: np.ndarray  # (runs, CHUNK): see `Run.message_of`
    entry_starts: np.ndarray  # of each run
    places: np.ndarray  # of each entry's node within the chunk
    rows: np.ndarray  # each entry's stacked row


class Run(NamedTuple):
    first: int  # its messages are first : end
    end: int
    message_of: np.ndarray  # by place, counted from `first`; end − first for an idle node
    start: int  # its entries are start : stop
    stop: int


@inline
def chunks_of(chunks: Chunks, task: int) -> range:
    return range(at(chunks.task_starts, task), at(chunks.task_starts, task + 1))


@inline
def nodes_of(chunks: Chunks, chunk: int) -> np.ndarray:
    return chunks.nodes[at(chunks.node_starts, chunk) : at(chunks.node_starts, chunk + 1)]


@inline
def run_of(chunks: Chunks, chunk: int, h: int) -> Run:
    run = chunk * chunks.hypergraphs + h
    first, end = at(chunks.message_starts, run), at(chunks.message_stops, run)
    return Run(
        first, end, chunks.messages[run], at(chunks.entry_starts, run), at(chunks.entry_starts, run + 1)
    )
