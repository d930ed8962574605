"""Whether a study's target is a class, and which classes it has."""

import re
from collections.abc import Sequence

import pandas as pd

from rockcore import schema
from rockcore.columns.catalogue import meaning
from rockcore.errors import BadInput
from rockcore.formatting import listed
from rockcore.frames import is_numeric
from rockcore.learn.class_names import class_key, class_name, find_classes, number_classes
from rockcore.learn.classification import classification_of
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles

# What `--classes` takes in place of a list.
_NONE, _UNORDERED = "none", "unordered"
_MOST_CODES, _LEAST_ROWS_A_CODE = 12, 4
# Such as B, 4a, Q2 and IVb, which sort in their order. Words such as "fair" and "good" do not.
_CODE = re.compile(r"[a-z]|[a-z]{0,2}\d[a-z]?|[ivx]+[a-e]?")


def has_classes(table: pd.DataFrame, target: str, study: Study, earlier: Roles | None) -> bool:
    """Return whether the target is a class. Raises BadInput where that cannot be told.

    Parameters
    ----------
    table, target, study
        The study's rows, the target's heading, and what the user asked for.
    earlier
        In a retrain, the roles of the run before, which have settled it.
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
        codes = ",".join(class_name(code) for code in sorted(column.unique()))
        raise BadInput(
            f"The target {target!r} takes only the values {codes}. Is it a class? If so, give "
            f"`--classes {codes}`, from the best ground to the worst, or `--classes {_UNORDERED}` "
            f"for codes in no order. To predict it as a number, give `--classes {_NONE}`."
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
    known = earlier.classes if earlier else study.classes if is_ordered else []
    is_new = number_classes(rows[target], known) < 0
    new, notes = find_classes(rows[target][is_new]), []
    if new and is_ordered and not earlier:
        row = rows[is_new].iloc[0]
        raise BadInput(
            f"{row[schema.FILE]}, line {row[schema.LINE]}: {target} is {row[target]!r}, which is "
            f"not in --classes. List every class, in order. Not listed: {listed(new)}."
        )
    classes = _in_order(known, new) if is_ordered else sorted([*known, *new], key=class_key)
    if new and earlier:
        notes.append(f"New classes are learned as new rock: {listed(new)}.")
        if is_ordered:
            notes.append(
                f"Their order is taken to be {', '.join(classes)}. If it is not, train again "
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
            f"as {str(row[target])!r}, where a number is expected. Correct or empty such cells; "
            f"if the values are classes, give `--classes {_UNORDERED}` or list them."
        )


def _in_order(known: Sequence[str], new: Sequence[str]) -> list[str]:
    """Continue an order by number or letter. In any other, a new class goes last, as the worst."""
    classes = [*known, *new]
    numbers = pd.to_numeric(pd.Series(classes), errors="coerce")
    if numbers.hasnans and not all(_CODE.fullmatch(class_key(name)) for name in classes):
        return classes
    keys = dict(zip(classes, map(class_key, classes) if numbers.hasnans else numbers, strict=True))
    for is_falling in (False, True):
        ordered = sorted(classes, key=keys.__getitem__, reverse=is_falling)
        if [name for name in ordered if name in known] == list(known):
            return ordered
    return classes
