"""What a study knows of its inputs, under the table's own column names."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import pandas as pd

from rockcore.columns.matching import find_column
from rockcore.common.errors import BadInput
from rockcore.common.frames import is_numeric
from rockcore.learn.settings import Recipe
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles


def check_effects(rows: pd.DataFrame, study: Study, roles: Roles) -> None:
    """Raise BadInput unless each of a study's `effects` is of a numeric input on a number."""
    if study.effects and not is_numeric(rows[roles.target]):
        raise BadInput(f"[effects] is for a target that is a number, and {roles.target!r} is not.")
    found: dict[str, str] = {}
    for written in study.effects:
        try:
            name = find_column(written, [*roles.inputs, *roles.left, roles.target])
        except BadInput as error:
            raise BadInput(f"[effects]: {error}") from None
        if name not in roles.inputs:
            why = roles.left.get(name, "the target")
            raise BadInput(f"[effects] names {name!r}, which is not an input: {why}.")
        if not is_numeric(rows[name]):
            raise BadInput(f"[effects] names {name!r}, which holds text. Only numbers have signs.")
        if found.setdefault(name, written) != written:
            raise BadInput(f"[effects] names {name!r} twice: as {found[name]!r} and {written!r}.")


def recipe_of(study: Study, roles: Roles) -> Recipe:
    """Return a study's recipe, with its columns named as the table names them."""
    names = [*roles.inputs, *roles.left, roles.target]
    exact = {
        "columns": roles.derived,
        "meanings": _by_column(study.meanings, names),
        "effects": _by_column(study.effects, names),
    }
    return Recipe.model_validate(study.model_dump(include=set(Recipe.model_fields)) | exact)


def _by_column(said: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    found = {}
    for written, text in said.items():
        with suppress(BadInput):  # it was checked when the study started
            found[find_column(written, names)] = text
    return found
