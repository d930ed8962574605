"""Whether a study's target is a class, and which classes it has."""

import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.frames import is_numeric
from rockcore.common.wording import Option, Sentence
from rockcore.learn.class_names import class_key, class_name, find_classes, number_classes
from rockcore.learn.classification import MOST_CLASSES, classification_of
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles
from rockcore.study.terms.class_order import place_classes

# What `--classes` takes in place of a list.
_NONE, _UNORDERED = "none", "unordered"
_MOST_CODES, _LEAST_ROWS_A_CODE = 12, 4


def has_classes(table: pd.DataFrame, target: str, study: Study, earlier: Roles | None) -> bool:
    """Return whether the target is a class. Raises BadInput where that cannot be told.

    In a retrain, the `earlier` roles, of the run before, have settled it.
    """
    column, word = table[target].dropna(), _keyword(study)
    if column.dtype.kind == "M":
        raise BadInput(f"The target {target!r} holds dates. Predict a number or a class.")
    if earlier:
        return bool(earlier.classes)
    if study.classes and word != _NONE:
        return True
    if not is_numeric(column):
        _refuse_words_among_numbers(table.loc[column.index], target, must_be_number=word == _NONE)
        return True
    if word != _NONE and pd.api.types.infer_dtype(column) == "boolean":
        return True
    if word != _NONE and _may_be_codes(column, target):
        codes = [class_name(code) for code in sorted(column.unique())]
        raise BadInput(
            f"The target {target!r} takes only the values {','.join(codes)}. Is it a class?",
            Sentence(
                "If so, give `{}`, from the best ground to the worst, or `{}` for codes in no "
                "order. To predict it as a number, give `{}`.",
                *(Option("classes", value) for value in (codes, _UNORDERED, _NONE)),
            ),
        )
    return False


def as_classes(column: pd.Series) -> pd.Series:
    """Return a column as tidy text, so that class 4 is the same before and after a 4a arrives."""
    codes, labels = column.factorize()
    names = pd.array([*(class_name(label) or None for label in labels), None], "str")
    return pd.Series(names.take(codes), column.index)


def settle_classes(
    rows: pd.DataFrame, target: str, study: Study, earlier: Roles | None
) -> tuple[list[str], bool, list[str]]:
    """Return the classes, whether they are in order, and notes. A retrain may add new ones.

    The arguments are those of `has_classes`, with the target as `as_classes` gives it.
    """
    is_ordered = bool(study.classes) and not _keyword(study)
    # An earlier release may have stored both 3 and 3.0.
    learned = find_classes(pd.Series(earlier.classes if earlier else [], dtype="str"))
    new, notes = find_classes(rows[target][number_classes(rows[target], learned) < 0]), []
    if is_ordered:
        classes = _in_order(rows, target, study, [*learned, *new], may_add=bool(earlier))
    else:
        classes = sorted([*learned, *new], key=class_key)
    if new and earlier:
        notes.append(f"New classes are learned as new rock: {listed(new)}.")
    if earlier and is_ordered and classes != earlier.classes:
        notes.append(
            f"The classes' order is taken to be {', '.join(classes)}. If it is not, train again "
            "with --classes."
        )
    if len(find_classes(rows[target])) < 2:
        raise BadInput(f"The target {target!r} has only one class: there is nothing to predict.")
    if not is_ordered and len(classes) > len(rows) / 2:
        raise BadInput(
            f"The target {target!r} has {len(classes):,} different values in {len(rows):,} rows, "
            "so it is a name or a remark, and no class."
        )
    return classification_of(classes, is_ordered, repr(target)).outputs, is_ordered, notes


def _keyword(study: Study) -> str:
    """`none` or `unordered`, if it stands alone. In a list, `none` is a class like any other."""
    word = study.classes[0].casefold() if len(study.classes) == 1 else ""
    return word if word in (_NONE, _UNORDERED) else ""


def _may_be_codes(column: pd.Series, target: str) -> bool:
    if meaning(target).unit or meaning(target).limits or (column.astype(float) % 1).any():
        return False
    return 1 < column.nunique() <= min(_MOST_CODES, len(column) / _LEAST_ROWS_A_CODE)


def _refuse_words_among_numbers(rows: pd.DataFrame, target: str, must_be_number: bool) -> None:
    numbers = pd.to_numeric(rows[target], errors="coerce")
    is_measured = meaning(target).unit and numbers.notna().any()
    if numbers.hasnans and (must_be_number or is_measured or numbers.nunique() > _MOST_CODES):
        row = rows[numbers.isna()].iloc[0]
        raise BadInput(
            f"{row[schema.FILE]}, line {row[schema.LINE]}: the target {target!r} holds text such "
            f"as {str(row[target])!r}, where a number is expected.",
            Sentence(
                "Correct or empty such cells; if the values are classes, give `{}` or list them.",
                Option("classes", _UNORDERED),
            ),
        )


def _in_order(
    rows: pd.DataFrame, target: str, study: Study, met: list[str], may_add: bool
) -> list[str]:
    """The user's order with the other classes that were met. Asks where one has no clear place."""
    given = {class_key(name) for name in study.classes}
    classes, unplaced = study.classes, [name for name in met if class_key(name) not in given]
    if may_add and len(unplaced) <= MOST_CLASSES:
        classes, unplaced = place_classes(classes, unplaced)
    if (lost := rows[number_classes(rows[target], unplaced) >= 0]).empty:
        return classes
    row = lost.iloc[0]
    remedy = Sentence("List every class, in order.")
    if may_add:
        remedy = Sentence(
            "Where does it belong among {}? Correct it, or train again with `{} {}` and every "
            "class in {}.",
            ", ".join(classes),
            Option("table", study.table),
            Option("name", study.name),
            Option("classes"),
        )
    found = f"{row[schema.FILE]}, line {row[schema.LINE]}: {target} is {row[target]!r}"
    raise BadInput(
        Sentence("{}, which is not in {}.", found, Option("classes")),
        remedy,
        f"Not listed: {listed(find_classes(lost[target]))}.",
    )
