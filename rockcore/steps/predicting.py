"""Predictions for a file of inputs, or for raw logs that are first processed as in training."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from rockcore import schema
from rockcore.errors import BadInput
from rockcore.read.align import align_columns, read_for_prediction
from rockcore.read.files import read_grids
from rockcore.store.champion import Champion, beside

_TEXT_NEEDS = ("rig", "boom")
_HEAD_BYTES = 4096


def predict_paths(
    champion: Champion, paths: Sequence[str], confidence: float, sheet: str | None, notes: list[str]
) -> Iterable[pd.DataFrame]:
    """The rows given, or the places in the logs, each with its prediction; a part at a time."""
    path = Path(paths[0])
    if champion.table in schema.BUILT_IN and (len(paths) > 1 or _is_raw(champion, path, sheet)):
        from rockcore.steps.raw_logs import predict_raw

        return [predict_raw(champion, paths, confidence, sheet, notes)]
    if len(paths) > 1:
        raise BadInput(f"Study {champion.study!r} predicts from one table at a time.")
    try:
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from None
    return predict_table(champion, path.name, file, confidence, sheet, notes)


def predict_table(
    champion: Champion,
    name: str,
    file: BinaryIO,
    confidence: float,
    sheet: str | None,
    notes: list[str],
) -> Iterator[pd.DataFrame]:
    """Closes the file when it is read."""
    with file:
        inputs = champion.model.features.inputs
        optional = _present(champion.optional_inputs, name, file, sheet)
        numeric = inputs.numeric + [each for each in optional if each not in _TEXT_NEEDS]
        text = [*inputs.levels, *(each for each in optional if each in _TEXT_NEEDS)]
        for own, values in read_for_prediction(name, file, numeric, text, sheet, notes):
            yield beside(own, champion.model.assess(values, confidence))


def _present(wanted: list[str], name: str, file: BinaryIO, sheet: str | None) -> list[str]:
    if not wanted:
        return []
    header = pd.DataFrame(columns=next(read_grids(name, file, sheet)).names)
    found = align_columns(header, wanted, name, required=False)
    return [each for each in wanted if each in found]


def _is_raw(champion: Champion, path: Path, sheet: str | None) -> bool:
    """Whether it is a folder, a zip, a rig's or a lab's file, or a table of samples by depth."""
    from rockcore.read.formats import recognise
    from rockcore.read.names import common_names

    if not path.is_file() or path.suffix.lower() == ".zip":
        return True
    with path.open("rb") as file:
        if recognise(path.name, file.read(_HEAD_BYTES)):
            return True
        if champion.table == "cores" or not champion.table_for_logs:
            return False
        made = [
            each
            for each in champion.inputs + champion.optional_inputs
            if each not in schema.COLUMNS["holes"]
        ]
        if _present(made, path.name, file, sheet) == made:
            return False
        names = next(read_grids(path.name, file, sheet)).names
    return all(common_names(column, names) for column in ("hole", "depth_m"))
