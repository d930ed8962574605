"""Predictions for a file of inputs, or for raw logs that are first processed as in training."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import pandas as pd

from rockcore.columns.matching import common_names, matching_headings
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling.indices import LABELS
from rockcore.read.sources import SourceFile, gather, open_path
from rockcore.read.tabular.detect import read_grids
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.study.champion import Champion, beside

if TYPE_CHECKING:
    from rockcore.tables.built_in import BuiltIn


class Predictions(NamedTuple):
    """The rows given, or the places in the logs, each with its prediction; a part at a time."""

    parts: Iterable[pd.DataFrame]
    of_logs: "BuiltIn | None" = None
    refused: Sequence[str] = ()


def predict_paths(
    champion: Champion,
    paths: Sequence[str],
    confidence: float,
    sheet: str | None,
    notes: list[str],
    table: str | None = None,
) -> Predictions:
    """Predict from files. With `table`, for the point loads or the cores that they hold."""
    notes += filter(None, [champion.warning])
    if table:
        from rockcore.pipeline.ground.profile import profile_of_files

        return Predictions(*profile_of_files(champion, paths, table, confidence, sheet, notes))
    first, *others = (file for campaign in gather(paths) for file in campaign.files)
    if champion.table in schema.BUILT_IN and (
        others or first.members or _is_raw(champion, first, sheet)
    ):
        from rockcore.pipeline.predict.logs import predict_raw

        rows, inspection = predict_raw(champion, paths, confidence, sheet, notes)
        return Predictions([rows], inspection.built_in, inspection.refused)
    if first.name.casefold().endswith(".ags"):
        raise BadInput(
            f"{first.name} holds several tables. Choose one with `--table point_loads` or "
            "`--table cores`."
        )
    if others or first.members:
        raise BadInput(
            f"Study {champion.study!r} predicts from one CSV, Excel or Parquet file at a time."
        )
    file = open_path(first.path)
    return Predictions(predict_table(champion, first.name, file, confidence, sheet, notes))


def predict_table(
    champion: Champion,
    name: str,
    file: BinaryIO,
    confidence: float,
    sheet: str | None,
    notes: list[str],
) -> Iterator[pd.DataFrame]:
    """Yield a table file's rows beside their predictions, a part at a time, and close it."""
    with file:
        optional = _present(champion.optional_inputs, name, file, sheet)
        numeric = champion.numeric_inputs + [column for column in optional if column not in LABELS]
        text = [column for column in champion.inputs + optional if column not in numeric]
        conventions = champion.conventions
        parts = read_for_prediction(name, file, numeric, text, sheet, notes, conventions)
        if champion.known:  # a row may need any other, so the file is one part
            as_given, values = (
                pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True)
            )
            parts = iter([(as_given, values)])
        for as_given, values in parts:
            dated = conventions.columns_of(as_given.columns)
            context = as_given.assign(**{heading: values[key] for heading, key in dated.items()})
            yield beside(as_given, champion.assess_table(values, confidence, context))


def predict_frame(champion: Champion, rows: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Return a DataFrame's rows beside their predictions, under its own index."""
    if champion.warning:
        warnings.warn(champion.warning, stacklevel=3)
    numbered = rows.reset_index(drop=True)
    return beside(numbered, champion.assess(numbered, confidence)).set_axis(rows.index)


def _present(wanted: list[str], name: str, file: BinaryIO, sheet: str | None) -> list[str]:
    return [*matching_headings(next(read_grids(name, file, sheet)).names, wanted)] if wanted else []


def _is_raw(champion: Champion, source: SourceFile, sheet: str | None) -> bool:
    """Whether it is a rig's or a lab's file, or a table of samples by depth."""
    from rockcore.read.files import HEAD_BYTES, recognise

    with open_path(source.path) as file:
        if recognise(source.name, file.read(HEAD_BYTES)):
            return True
        if champion.table == "cores" or not champion.table_for_logs:
            return False
        made = [
            column
            for column in champion.inputs + champion.optional_inputs
            if column not in schema.COLUMNS["holes"]
        ]
        if _present(made, source.name, file, sheet) == made:
            return False
        names = next(read_grids(source.name, file, sheet)).names
    return all(common_names(column, names) for column in ("hole", "depth_m"))
