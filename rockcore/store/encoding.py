"""JSON and Parquet as the store writes them."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from rockcore.store.checksums import BLANK, sealed

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Record = TypeVar("Record")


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


def to_record(kind: type[Record], stored: Mapping[str, Any], **given: Any) -> Record:
    """Fill the fields of a dataclass: those that are not `given`, from the keys of their names."""
    return kind(**{name: stored[name] for name in kind.__annotations__ if name in stored} | given)


def to_sealed_json(fields: dict[str, Any]) -> bytes:
    """Return fields as a JSON object that begins with its own `checksum`."""
    return sealed(to_json({"checksum": BLANK} | fields))


def to_sealed_tensors(thing: Any) -> bytes:
    """Return what `pack` does, with its own checksum."""
    from rockcore.common.packing import pack

    return sealed(pack(thing, {"checksum": BLANK}))


def to_sealed_parquet(rows: "pd.DataFrame | pa.Table") -> bytes:
    """Return rows as Parquet, without their index and with its own checksum."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrow = rows if isinstance(rows, pa.Table) else pa.Table.from_pandas(rows, preserve_index=False)
    with pq.ParquetWriter(
        sink := pa.BufferOutputStream(), arrow.schema, compression="zstd"
    ) as file:
        file.write_table(arrow)
        file.add_key_value_metadata({"checksum": BLANK})
    return sealed(sink.getvalue().to_pybytes())


def to_parquet(frame: "pd.DataFrame") -> bytes:
    """Return a frame as Parquet, without its index."""
    return frame.to_parquet(index=False, compression="zstd")


def from_parquet(content: bytes) -> "pd.DataFrame":
    """Return the frame in some Parquet bytes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    return pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
