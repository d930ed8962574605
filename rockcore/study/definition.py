"""A study: the question, and the protocol that answers it."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from rockcore.common.errors import BadInput, unknown
from rockcore.common.names import as_name, checked_name
from rockcore.common.wording import Option, Sentence
from rockcore.learn.settings import Recipe
from rockcore.study.options import PRESETS

Metric = Literal["rmse", "mse", "mae", "mape", "r2", "squared_correlation", "sdr", "accuracy"]
_MOST_STUDY_BYTES = 2**20


class Study(Recipe):
    """What to predict, from which rows and inputs, and how to score it.

    `options.py` explains the settings that every front end offers. Those with a description here
    are set in a study file or in Python.
    """

    name: str = ""
    target: str
    classes: list[str] = Field([])
    table: str = ""
    sheet: str | None = None
    filter: dict[str, list[str]] = Field({})
    inputs: list[str] = Field([])
    ignore: list[str] = Field([])
    trust: list[str] = Field([])
    logs_only: bool = Field(False, description="Use only the 8, 24 or 28 columns of the dataset.")
    window: int = Field(5, ge=3, le=1000, description="Samples in each sliding window of `ddf`.")
    group: str = ""
    order: str = ""
    likely_groups: list[str] = Field([], description="Columns to group by, if the table has one.")
    repeats: int = Field(30, ge=2, le=1000)
    metrics: list[Metric] = Field(["rmse", "mae", "r2"], description="The leaderboard's columns.")
    compare: list[Literal["df", "sdf", "ddf"]] = Field([], description="Datasets to score as well.")
    validation: str = ""

    @field_validator("filter", mode="before")
    @classmethod
    def _listed(cls, wanted: Any) -> Any:
        if not isinstance(wanted, dict):
            return wanted
        return {
            column: [str(value) for value in (values if isinstance(values, list) else [values])]
            for column, values in wanted.items()
        }

    @field_validator("inputs", "ignore", "trust", "families", mode="before")
    @classmethod
    def _split(cls, names: Any) -> Any:
        return split_names(names) if isinstance(names, str) else names

    @field_validator("classes", mode="before")
    @classmethod
    def _as_names(cls, classes: Any) -> Any:
        is_list = isinstance(classes, list | tuple)
        return [str(label) for label in classes] if is_list else split_names(str(classes))

    @field_validator("columns")
    @classmethod
    def _arithmetic(cls, formulas: dict[str, str]) -> dict[str, str]:
        if formulas:
            from rockcore.columns.derived import check_formulas  # pandas is slow to import

            check_formulas(formulas)
        return formulas

    def measured_target(self) -> str:
        """The target or, if it is derived, the first column of the table that it is made from."""
        from rockcore.columns.derived import source_columns

        return source_columns([self.target], self.columns)[0]


def split_names(text: str) -> list[str]:
    """Split a list at commas, but not at those in brackets or double quotes."""
    parts = re.findall(r'(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^,])+', text)
    return [part.strip().strip('"') for part in parts if part.strip()]


def compose(
    file: Path | None, preset: str | None, options: dict[str, Any]
) -> tuple[Study, list[str]]:
    """Return a study and its files. Options override the study file, which overrides the preset.

    An option that is None or empty was not set, and overrides nothing.
    """
    written = _read_study_file(file) if file else {}
    paths, written_preset = written.pop("files", []), written.pop("preset", None)
    preset = str(preset or written_preset or "none")
    if preset not in (*PRESETS, "none"):
        raise unknown("preset", preset, PRESETS)
    base = tomllib.loads(PRESETS[preset].read_text("utf-8")) if preset in PRESETS else {}
    given = {key: value for key, value in options.items() if value not in (None, "", [], (), {})}
    fields = base | written | given
    if "target" not in fields:
        raise BadInput(Sentence("Name the column to predict with {}.", Option("target")))
    try:
        study = Study.model_validate(fields)
    except ValidationError as error:
        raise _explained(error, file) from None
    name = checked_name(study.name or as_name(study.target), "study")
    return study.model_copy(update={"name": name}), paths


def _read_study_file(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > _MOST_STUDY_BYTES:
            raise ValueError("a study file is 1 MiB at most")
        written = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not a study file: {error}.") from None

    def beside(path: Any) -> str:
        return str(path) if "://" in str(path) else str(file.parent / str(path))

    listed = written.get("files", [])
    written["files"] = [beside(path) for path in (listed if isinstance(listed, list) else [listed])]
    if "validation" in written:
        written["validation"] = beside(written["validation"])
    return {"name": as_name(file.stem)} | written


def _explained(error: ValidationError, file: Path | None) -> BadInput:
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        message = str(unknown("study setting", field, [*Study.model_fields, "files", "preset"]))
    elif problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    else:
        message = f"{field} is {problem['input']!r}. {problem['msg']}."
    return BadInput(f"{file}: {message}" if file else message)
