"""Predictions for a file of inputs, or for raw logs that are first processed as in training."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import pandas as pd

from rockcore.columns.matching import common_names, matching_names
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.wording import Option, Sentence
from rockcore.drilling.examples import hole_name
from rockcore.drilling.indices import LABELS
from rockcore.drilling.logs import FEWEST_SAMPLES
from rockcore.drilling.tables import place_columns
from rockcore.pipeline.ground.profile import predict_profile
from rockcore.pipeline.ingest.inspect import Inspection
from rockcore.pipeline.predict.logs import LogPredictions, table_to_predict
from rockcore.read.files import HEAD_BYTES, recognise
from rockcore.read.sources import SourceFile, gather, load, open_path
from rockcore.read.tabular.detect import TABLE_FORMATS, read_grids
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.read.tabular.table import read_table
from rockcore.study.champion import Champion, beside
from rockcore.tables.built_in import BuiltIn


class Predictions(NamedTuple):
    """What `predict_paths` made of some files.

    Attributes
    ----------
    parts
        The rows given, or the places in the logs or holes, each beside its prediction.
    of_logs
        The tables of raw logs or lab files. None for a table of inputs.
    refused
        Why each file that could not be read was not.
    """

    parts: Iterable[pd.DataFrame]
    of_logs: BuiltIn | None = None
    refused: Sequence[str] = ()


def predict_paths(
    champion: Champion,
    paths: Sequence[str],
    confidence: float,
    sheet: str | None,
    notes: list[str],
    table: str | None = None,
) -> Predictions:
    """Predict from a table of inputs, from raw logs, or at the tests of a ground investigation.

    `table` names those tests, `point_loads` or `cores`. By default the files and the study decide.
    What was assumed or set aside is added to `notes`.
    """
    if table and table not in ("point_loads", "cores"):
        fault = "{} is {!r}; predictions are made for point_loads or cores."
        raise BadInput(Sentence(fault, Option("table"), table))
    notes += filter(None, [champion.warning])
    files = [file for campaign in gather(paths) for file in campaign.files]
    first, is_plain_study = files[0], champion.table not in schema.BUILT_IN
    if is_plain_study and any(file.name.casefold().endswith(".ags") for file in files):
        table = table or "point_loads"
    if not table and is_table_of_inputs(champion, files, sheet):
        file = open_path(first.path)
        return Predictions(predict_table(champion, first.name, file, confidence, sheet, notes))
    if not table and is_plain_study:
        raise BadInput(
            f"Study {champion.study!r} predicts from one CSV, Excel or Parquet file at a time."
        )

    kind = table or ("samples" if champion.table_for_logs else champion.table)
    inspection = Inspection(paths, kind, sheet, conventions=champion.conventions)
    inspection.check_any_was_read()
    notes += inspection.notes
    tables = inspection.built_in
    if table := table or _tests_to_profile(champion, tables):
        rows = predict_profile(champion, tables, table, confidence)
    else:
        rows = _predict_raw(champion, inspection, first, confidence, sheet, notes)
    return Predictions([rows], tables, inspection.refused)


def is_table_of_inputs(champion: Champion, files: Sequence[SourceFile], sheet: str | None) -> bool:
    """Return whether some files are one table of a champion's inputs, and not raw logs."""
    if len(files) != 1 or files[0].members:
        return False
    return champion.table not in schema.BUILT_IN or not _is_raw(champion, files[0], sheet)


def _tests_to_profile(champion: Champion, tables: BuiltIn) -> str | None:
    """Return the tests that a study of cores predicts at, if the files are of an investigation."""
    is_investigation = any(len(tables.records(kind)) for kind in ("point_loads", "strata"))
    if not is_investigation or table_to_predict(champion, tables) != "cores":
        return None
    return "point_loads" if tables.records("cores").empty else "cores"


def _predict_raw(
    champion: Champion,
    inspection: Inspection,
    first: SourceFile,
    confidence: float,
    sheet: str | None,
    notes: list[str],
) -> pd.DataFrame:
    """Return the places in some logs, or the lines of one table of samples, beside predictions."""
    tables = inspection.built_in
    found = LogPredictions.of(champion, tables, confidence)
    found.check_has_inputs()
    logged = tables.joined.logged
    if found.table in ("sdf", "ddf") and len(short := logged[logged["samples"] < FEWEST_SAMPLES]):
        names = listed(map(hole_name, short["round"], short["hole"]))
        notes.append(f"Too few sound samples to predict from: {names}.")
    if found.table != "df":
        return beside(found.places, found.assessed)
    samples = tables.read("samples")
    assessed = found.with_flagged(samples)
    if len(inspection.files) > 1 or inspection.files[0].format not in TABLE_FORMATS:
        return beside(samples[place_columns("df", samples)], assessed)
    as_given = read_table(first.name, load([first])[0][1], sheet).rows
    by_line = assessed.set_axis(samples[schema.LINE]).reindex(as_given.pop(schema.LINE))
    unread = {"in_domain": False, "note": "unreadable"}
    return beside(as_given, by_line.set_axis(as_given.index).fillna(unread))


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
        parts = read_inputs(champion, name, file, sheet, notes)
        if champion.known:  # a row may need any other, so the file is one part
            parts = iter([as_one_part(parts)])
        for as_given, values, context in parts:
            yield beside(as_given, champion.assess_table(values, confidence, context))


class Part(NamedTuple):
    """Some rows of a file: as they were written, and as `Champion.assess_table` takes them."""

    as_given: pd.DataFrame
    inputs: pd.DataFrame
    context: pd.DataFrame


def read_inputs(
    champion: Champion,
    name: str,
    file: BinaryIO,
    sheet: str | None,
    notes: list[str],
    unread: Collection[str] = (),
) -> Iterator[Part]:
    """Yield a table file's parts. It need not have the inputs that are `unread`."""
    optional = _present(champion.optional_inputs, name, file, sheet)
    numeric = champion.numeric_inputs + [column for column in optional if column not in LABELS]
    text = [column for column in champion.inputs + optional if column not in numeric]
    numeric, text = ([key for key in keys if key not in unread] for keys in (numeric, text))
    conventions = champion.conventions
    parts = read_for_prediction(name, file, numeric, text, sheet, notes, conventions)
    for as_given, values in parts:
        dated = conventions.columns_of(as_given.columns)
        context = as_given.assign(**{column: values[key] for column, key in dated.items()})
        yield Part(as_given, values, context)


def as_one_part(parts: Iterable[Part]) -> Part:
    """Return a file's parts end to end."""
    return Part(*(pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True)))


def predict_frame(champion: Champion, rows: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Return a DataFrame's rows beside their predictions, under its own index."""
    if champion.warning:
        warnings.warn(champion.warning, stacklevel=3)
    numbered = rows.reset_index(drop=True)
    return beside(numbered, champion.assess(numbered, confidence)).set_axis(rows.index)


def _present(wanted: list[str], name: str, file: BinaryIO, sheet: str | None) -> list[str]:
    """List those of some columns that a table file has, under whatever name."""
    return [*matching_names(next(read_grids(name, file, sheet)).names, wanted)] if wanted else []


def _is_raw(champion: Champion, source: SourceFile, sheet: str | None) -> bool:
    """Whether it is a rig's or a lab's file, or a table of samples by depth."""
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
