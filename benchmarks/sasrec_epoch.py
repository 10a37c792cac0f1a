"""Times one epoch of RecTools' SASRec on MovieLens-1M: 2 blocks, width 64, 200 events, softmax.

It needs an environment of its own, and not this library:

    pip install 'rectools[torch]==0.19.*'
    python -P benchmarks/sasrec_epoch.py DATA/logs/ml-1m-order/events.csv.gz
"""

import sys
import time

import pandas as pd
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def one_epoch():
    return Trainer(
        max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False
    )


if __name__ == "__main__":
    events = pd.read_csv(sys.argv[1])
    table = {"user_id": events.user, "item_id": events.item, "weight": 1}
    dataset = Dataset.construct(pd.DataFrame(table | {"datetime": pd.to_datetime(events.time, unit="s")}))
    model = SASRecModel(
        n_blocks=2, n_heads=1, n_factors=64, session_max_len=200, loss="softmax", get_trainer_func=one_epoch
    )
    start = time.perf_counter()
    model.fit(dataset)
    print(f"One epoch: {time.perf_counter() - start:.1f} s")
