"""A study: the question, and the protocol that answers it."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from rockcore.common.errors import BadInput, unknown
from rockcore.common.names import as_name, checked_name
from rockcore.learn.settings import Recipe

Metric = Literal["rmse", "mse", "mae", "mape", "r2", "squared_correlation", "sdr", "accuracy"]
_PRESETS = files("rockcore.study") / "presets"
_MOST_STUDY_BYTES = 2**20


class Study(Recipe):
    """What to predict, from which rows and inputs, and how to score it."""

    name: str = Field("", description="The study's name. By default, the target's.")
    target: str = Field(description="The column to predict.")
    classes: list[str] = Field(
        [], description="The target's classes from best to worst, or `unordered`, or `none`."
    )
    table: str = Field("", description="A built-in or plain table. By default, that of the files.")
    sheet: str | None = Field(None, description="The sheet to read in a workbook.")
    filter: dict[str, list[str]] = Field({}, description="Values to keep, by column, such as site.")
    inputs: list[str] = Field([], description="The inputs. By default, all that are fit to be.")
    ignore: list[str] = Field([], description="Columns to leave out of the default inputs.")
    trust: list[str] = Field([], description="Columns whose odd values are right, and no slip.")
    logs_only: bool = Field(False, description="Use only the 8, 24 or 28 columns of the dataset.")
    window: int = Field(5, ge=3, le=1000, description="Samples in each sliding window of `ddf`.")
    group: str = Field("", description="The column whose rows are held out together, or `none`.")
    order: str = Field("", description="The column that orders the rows along a drive, or `none`.")
    columns: dict[str, str] = Field({}, description="Derived columns, as arithmetic on others.")
    meanings: dict[str, str] = Field({}, description="What columns are, where their names mislead.")
    likely_groups: list[str] = Field([], description="Columns to group by, if the table has one.")
    repeats: int = Field(30, ge=2, le=1000, description="Held-out evaluations of the whole recipe.")
    metrics: list[Metric] = Field(["rmse", "mae", "r2"], description="The leaderboard's columns.")
    compare: list[Literal["df", "sdf", "ddf"]] = Field([], description="Datasets to score as well.")
    validation: str = Field("", description="A separate file that the version is scored on, once.")

    @field_validator("filter", mode="before")
    @classmethod
    def _listed(cls, wanted: Any) -> Any:
        if not isinstance(wanted, dict):
            return wanted
        return {
            column: [str(value) for value in (values if isinstance(values, list) else [values])]
            for column, values in wanted.items()
        }

    @field_validator("families", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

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

    def named(self) -> "Study":
        """The study with a valid name: by default, its target's."""
        return self.model_copy(
            update={"name": checked_name(self.name or as_name(self.target), "study")}
        )


def split_names(text: str) -> list[str]:
    """Split a list at commas, but not at those in brackets or double quotes."""
    parts = re.findall(r'(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^,])+', text)
    return [part.strip().strip('"') for part in parts if part.strip()]


def preset_names() -> list[str]:
    """List the presets."""
    return sorted(path.name.removesuffix(".toml") for path in _PRESETS.iterdir())


def compose(
    file: Path | None, preset: str | None, options: dict[str, Any]
) -> tuple[Study, list[str]]:
    """A study and its files. Options override the study file, which overrides the preset."""
    written = _read_study_file(file) if file else {}
    paths = written.pop("files", [])
    preset = preset or written.get("preset")
    written.pop("preset", None)
    if preset and preset not in preset_names():
        raise unknown("preset", str(preset), preset_names())
    base = tomllib.loads((_PRESETS / f"{preset}.toml").read_text("utf-8")) if preset else {}
    fields = (
        base
        | written
        | {key: value for key, value in options.items() if value not in (None, "", [])}
    )
    if "target" not in fields:
        raise BadInput("Name the column to predict with --target.")
    try:
        return Study.model_validate(fields).named(), paths
    except ValidationError as error:
        raise _explained(error, file) from None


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
