"""Fitted things to bytes and back, as safetensors and JSON. Unpacking runs no code from the file.

A class marked `stored` is a dataclass whose fields hold numeric arrays, JSON values, lists,
dicts and other stored classes. Its name and its fields' names are part of the store's format:
a field may be added, with a default, and a renamed class or field needs an entry below.
"""

import json
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import safetensors.numpy

from rockcore.common.errors import RockcoreError

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_LAYOUT, _COMPRESSED = "layout", "zstd"
NOT_STORED = {"is_stored": False}  # the metadata of a field that only fitting needs
# Names that earlier releases stored, and what they are called now.
_RENAMED_CLASSES = {"GapFiller": "GaussianImputer"}
_RENAMED_FIELDS = {
    ("Encoder", "filler"): "imputer",
    ("Outcome", "held"): "held_out",
    ("Scored", "held"): "held_out",
}


def stored(cls: _Class) -> _Class:
    """Allow a dataclass in packed bytes."""
    _CLASSES[cls.__name__] = cls
    return cls


def pack(thing: Any, metadata: dict[str, str] | None = None) -> bytes:
    """Return the bytes of a stored class, or of lists and dicts of such."""
    arrays: dict[str, np.ndarray] = {}

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.asarray(value, order="C")
            return {"array": name}
        if is_dataclass(value) and type(value) in _CLASSES.values():
            described = {
                field.name: describe(getattr(value, field.name))
                for field in fields(value)
                if field.metadata != NOT_STORED
            }
            return {"class": type(value).__name__, "fields": described}
        if isinstance(value, dict):
            return {"dict": {key: describe(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [describe(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    layout = json.dumps(describe(thing)).encode()
    content = safetensors.numpy.save({**arrays, _LAYOUT: np.frombuffer(layout, np.uint8)})
    # Every version's model is kept for good, and this makes it about a third of the size.
    compressed = np.frombuffer(pa.compress(content, "zstd"), np.uint8)
    return safetensors.numpy.save({_COMPRESSED: compressed}, metadata)


def unpack(content: bytes) -> Any:
    """Return what `pack` was given, in this release or an earlier one."""
    arrays = safetensors.numpy.load(content)
    if _COMPRESSED in arrays:  # since format 3
        compressed = pa.input_stream(pa.py_buffer(arrays[_COMPRESSED]), "zstd")
        arrays = safetensors.numpy.load(compressed.read())

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return [build(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "dict" in value:
            return {key: build(item) for key, item in value["dict"].items()}
        name = _RENAMED_CLASSES.get(value["class"], value["class"])
        if name not in _CLASSES:
            raise RockcoreError(f"This model holds a {name!r}: upgrade rockcore.")
        arguments = {
            _RENAMED_FIELDS.get((name, field), field): build(item)
            for field, item in value["fields"].items()
        }
        return _CLASSES[name](**arguments)

    return build(json.loads(arrays[_LAYOUT].tobytes()))
