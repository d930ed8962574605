"""Which spellings in a column of classes are one class."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats

UNKNOWN_CLASS = -1.0
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+|,00?)")  # `1,000` may be a thousand


def class_name(label: object) -> str:
    """Return a label as tidy text. A class numbered 3 is 3.0 as soon as its column has a gap."""
    if isinstance(label, float | np.floating) and label.is_integer():
        return f"{label:.0f}"
    text = " ".join(str(label).split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def class_key(label: object) -> str:
    """Return what is left of a label without its letter case and spaces."""
    return class_name(label).replace(" ", "").casefold()


def find_classes(column: pd.Series) -> list[str]:
    """Return a column's classes in alphabetical order, each by its commonest spelling."""
    counts: Counter[str] = Counter()
    for label, count in column.value_counts().items():
        counts[class_name(label)] += count
    names: dict[str, str] = {}
    for name in sorted(+counts, key=lambda name: (-counts[name], name)):
        names.setdefault(class_key(name), name)
    return [names[key] for key in sorted(names) if key]


def number_classes(column: pd.Series, classes: Sequence[str]) -> Floats:
    """Return each row's place in `classes`: NaN for a gap, and `UNKNOWN_CLASS` for another."""
    places = {"": np.nan} | {class_key(name): place for place, name in enumerate(classes)}
    codes, labels = column.factorize()
    numbers = [places.get(class_key(label), UNKNOWN_CLASS) for label in labels]
    return np.array([*numbers, np.nan], np.float64)[codes]
