"""Fitted things to bytes and back, as safetensors and JSON. Unpacking runs no code from the file.

A class marked `stored` is a dataclass whose fields hold numeric arrays, JSON values, lists,
dicts and other stored classes. Its name and its fields' names are part of the store's format:
a field may be added, with a default, but not renamed.
"""

import json
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from rockcore.errors import RockcoreError

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_LAYOUT = "layout"


def stored(cls: _Class) -> _Class:
    """Allow a dataclass in packed bytes."""
    _CLASSES[cls.__name__] = cls
    return cls


def pack(thing: Any) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.asarray(value, order="C")
            return {"array": name}
        if is_dataclass(value) and type(value) in _CLASSES.values():
            given = {each.name: describe(getattr(value, each.name)) for each in fields(value)}
            return {"class": type(value).__name__, "fields": given}
        if isinstance(value, dict):
            return {"dict": {key: describe(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [describe(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    layout = json.dumps(describe(thing)).encode()
    return safetensors.numpy.save({**arrays, _LAYOUT: np.frombuffer(layout, np.uint8)})


def unpack(content: bytes) -> Any:
    arrays = safetensors.numpy.load(content)

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return [build(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "dict" in value:
            return {key: build(item) for key, item in value["dict"].items()}
        if value["class"] not in _CLASSES:
            raise RockcoreError(f"This model holds a {value['class']!r}: upgrade rockcore.")
        given = {name: build(item) for name, item in value["fields"].items()}
        return _CLASSES[value["class"]](**given)

    return build(json.loads(arrays[_LAYOUT].tobytes()))
