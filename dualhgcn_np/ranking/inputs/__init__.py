"""The ranker's inputs, in named blocks. A new block is one file here, and one line in `BLOCKS`."""

from typing import Any

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.ranking.inputs.block import Block
from dualhgcn_np.ranking.inputs.catalogue import Catalogue
from dualhgcn_np.ranking.inputs.embeddings import Embeddings
from dualhgcn_np.ranking.inputs.follows import Follows
from dualhgcn_np.ranking.inputs.items import Items
from dualhgcn_np.ranking.inputs.lookalikes import Lookalikes, NewUsers
from dualhgcn_np.ranking.inputs.new_items import NewItems
from dualhgcn_np.ranking.inputs.pairs import Pairs
from dualhgcn_np.ranking.inputs.users import Users
from dualhgcn_np.ranking.inputs.walks import Walks

BLOCKS: dict[str, type[Block]] = {
    block.name: block
    for block in (
        Pairs,
        Items,
        Users,
        Walks,
        Follows,
        Embeddings,
        Catalogue,
        Lookalikes,
    )
}
ALL_BLOCKS = BLOCKS | {block.name: block for block in (NewItems, NewUsers)}  # see cold.py


def blocks_without(names: Any) -> list[str]:
    left_out = [names] if np.isscalar(names) else list(() if names is None else names)
    for name in left_out:
        if name not in BLOCKS:
            raise InputError(f"there is no block of inputs {name!r}; the blocks are {', '.join(BLOCKS)}")
    return [name for name in BLOCKS if name not in left_out]
