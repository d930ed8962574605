"""JSON and Parquet as the store writes them."""

import json
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def plain(value: Any) -> Any:
    """Python's own types, with null for what is not finite, so that any JSON parser reads it."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> bytes:
    """Return a value as strict JSON."""
    return json.dumps(plain(value), allow_nan=False).encode()


def to_parquet(frame: "pd.DataFrame") -> bytes:
    """Return a frame as Parquet, without its index."""
    return frame.to_parquet(index=False, compression="zstd")


def from_parquet(content: bytes) -> "pd.DataFrame":
    """Return the frame in some Parquet bytes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    return pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
