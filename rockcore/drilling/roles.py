"""Which columns of a built-in table a study may learn from, and which rows belong together."""

import re
from collections.abc import Sequence

import pandas as pd

from rockcore import schema
from rockcore.drilling import columns as made
from rockcore.drilling.columns import texts
from rockcore.drilling.stretches import STRETCH, stretch_of_rows
from rockcore.schema import FOLDS

_FROM_THE_RIG = {"hole_type", "bit_diameter_mm"}
_DESIGN = {
    "support_class", "area_m2", "advance_m", "length_m", "planned_volume_m3", "explosives_kg",
}  # fmt: skip
# A model of these tables must work on a new round's logs, which come with no record.
_OF_LOGS = ("samples", "df", "sdf", "ddf")
_RECORDED = {"rock_type", *_DESIGN} - {"length_m"}
_AFTER_THE_BLAST = {"excavated_volume_m3", "overbreak_m3", "powder_factor_kg_m3"}
_LAB = set(schema.COLUMNS["cores"]) - {"rock_type"}
_LOGGED = {
    *made.KNOWN_CHANNELS,
    *made.CORRELATIONS,
    *(
        f"{channel}_{statistic}"
        for channel in made.KNOWN_CHANNELS
        for statistic in made.HOLE_STATISTICS + made.ROUND_STATISTICS
    ),
}

_BOOKKEEPING = {
    "an id": {*schema.HOLE_KEY, "rig", "boom", "specimen", "stretch", "blast"},
    "provenance": {*schema.PROVENANCE, "source", "status", "flag", "event", "rod_length_m"},
    "a count of rows": {"samples", "holes", "cores", "flagged_share"},
    "used through the fracturing index": set(made.VARIANCES.values()),
}
_TELLING_WORDS = {
    "an id": {"id", "ref", "reference", "no", "nr", "number", "name", "unnamed", "serial"},
    "a position": {
        "x", "y", "z", "depth", "chainage", "distance", "easting", "northing", "elevation",
        "latitude", "longitude",
    },
    "provenance": {
        "date", "time", "started", "file", "remark", "remarks", "comment", "comments", "note",
        "notes", "operator", "count",
    },
}  # fmt: skip

# For a word in the target's name, the words that mark an ingredient or a transform of it.
_KIN = {
    "overbreak": {"volume", "underbreak"},
    "excavated": {"overbreak", "planned", "powder"},
    "planned": {"area", "advance"},
    "explosives": {"powder", "charge", "explosive"},
    "powder": {"explosives", "charge", "volume"},
    "ucs": {"failure", "peak", "compressive", "uniaxial", "unconfined", "modulus", "poisson"},
    "is50": {"is", "load"},
    "density": {"density", "weight", "mass"},
    "porosity": {"void", "dry"},
    "water": {"moisture", "dry", "saturation"},
}
_UNIT = re.compile(r"(_(mpa|kpa|gpa|bar|pct|kg|g|kn|n|mm|m|m2|m3|cm3|l|s|min|max|mean|rpm))+$")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _is_kin(column: str, target: str) -> bool:
    words, stem = set(_words(column)), _words(_UNIT.sub("", target.casefold()))
    return words.issuperset(stem) or any(words & _KIN.get(word, set()) for word in stem)


def _why_left_out(table: str, target: str, column: str) -> str:
    words = set(_words(column))
    for reason, names in _BOOKKEEPING.items():
        if column in names:
            return reason
    if _is_kin(column, target):
        return "an ingredient or a transform of the target"
    if column in _RECORDED and table in _OF_LOGS:
        return "from the records, which new logs come without"
    if column in _LOGGED or column in _FROM_THE_RIG or column == "rock_type":
        return ""
    for reason, telling in _TELLING_WORDS.items():
        if words & telling:
            return reason
    if column in _AFTER_THE_BLAST:
        return "known only after the blast"
    if column in _DESIGN:
        return "chosen for the rock, not measured in it" if target in _LAB else ""
    if column in _LAB and table != "cores":
        return "a lab result, which comes later"
    measured = table in ("cores", "samples") or column.startswith(made.OTHER_CHANNEL)
    return "" if measured else "not known to precede the blast"


def default_inputs(
    table: str, target: str, columns: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    """The inputs of a study of a built-in table, and why each other column is left out."""
    reasons = {name: _why_left_out(table, target, name) for name in columns if name != target}
    inputs = [name for name, reason in reasons.items() if not reason]
    return inputs, {name: reason for name, reason in reasons.items() if reason}


def default_groups(table: str, frame: pd.DataFrame) -> tuple[pd.Series, str] | None:
    """Label the rows that must be held out together, and say what a label is.

    Returns None if the rows name neither a hole nor a round.
    """
    site, round_, hole = (texts(frame, name) for name in schema.HOLE_KEY)
    holes = (site + " / " + round_ + " / " + hole).str.replace(r"^( / )+", "", regex=True)
    in_round = round_ != ""
    # Cores from a few rounds are still a lab's table, with a label for each specimen.
    if (site + "/" + round_)[in_round].nunique() < (FOLDS if table == "cores" else 1):
        return (holes, "hole") if (hole != "").any() or in_round.any() else None
    labels = texts(frame, "stretch")
    # The table's own stretches are the same in every dataset, but a filter may leave too few.
    if labels[in_round].nunique() < FOLDS or (labels[in_round] == "").any():
        labels = stretch_of_rows(frame[in_round]).reindex(frame.index)
    return labels.where(in_round, holes), STRETCH
