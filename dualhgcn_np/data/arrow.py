"""pyarrow, which only Parquet files need."""

from importlib import import_module
from typing import Any

from dualhgcn_np.errors import InputError


def arrow_module(name: str) -> Any:
    try:
        return import_module(f"pyarrow.{name}")
    except ImportError:
        raise InputError("Parquet files need pyarrow: pip install 'dualhgcn-np[parquet]'") from None
