"""What a column means, from its name and its values. Plain and built-in tables ask alike."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import islice, product

import numpy as np
import pandas as pd

from rockcore.columns.glossary import names_ground, translate
from rockcore.columns.names import (
    REPEAT,
    bare,
    is_limit_column,
    loose,
    stem,
    units_convert,
    without_statistics,
    words,
)
from rockcore.columns.quantities import (
    CLASS_WORDS,
    DISTANCES,
    ID_WORDS,
    IDENTIFIERS,
    MEANS,
    NUMBERINGS,
    QUANTITIES,
    SHAKING,
    Kind,
    Quantity,
    Stage,
)
from rockcore.columns.units import convert, known_unit, split_unit
from rockcore.common import schema
from rockcore.common.errors import unknown
from rockcore.common.frames import is_numeric

_ALL_ID_WORDS = NUMBERINGS.union(*ID_WORDS.values())
_CHANNELS = [name for name, entry in QUANTITIES.items() if entry.known == Stage.LOGS]
_KNOWN_IN_COMPANY = [(name, entry) for name, entry in QUANTITIES.items() if entry.beside]
_NUMBERED = r"(?i)^\s*(\D+?)[ _-]*\d+[a-z]?\s*$"
_ROMAN_CLASS = re.compile(r"\b(I{1,3}|IV|VI{0,3})[a-d1-4]?\b", re.ASCII)
_SYMBOL = re.compile(r" \w{1,2}( \d+)?(?= \(|$)")
_LEAST_FILLED = 0.8
_MOST_JUDGED = 100


@dataclass(frozen=True)
class Meaning:
    """What a column means.

    Attributes
    ----------
    kind
        An id, position, date, measurement, class or remark. A column whose name says nothing is a
        measurement until its values show otherwise.
    quantity
        Its entry in `QUANTITIES`, such as `ucs_mpa` or `rock_type`. Empty if it is not known.
    unit
        The unit that the column name gives, if any.
    id_of
        For an id, the thing that it names: `site`, `round`, `hole`, `specimen`, `core`, `rig`,
        `boom`, `source`, `group`, `batch`, `document` or `row`. Empty if that is not known.
    known
        When its value becomes known.
    limits
        The lowest and highest possible value in `unit`. None if the column name lacks a needed
        unit.
    computed_from
        The quantities that it is worked out from.
    """

    kind: Kind = Kind.MEASUREMENT
    quantity: str = ""
    unit: str | None = None
    id_of: str = ""
    known: Stage = Stage.UNKNOWN
    limits: tuple[float, float] | None = None
    computed_from: tuple[str, ...] = ()


@lru_cache(maxsize=8192)
def meaning(name: str, declared: str = "") -> Meaning:
    """What a column name means.

    What the user has `declared` it to be overrides the catalogue. That is a kind, a thing that ids
    name, or a quantity.

    Examples
    --------
    >>> strength = meaning("Compressive strength (kPa)")
    >>> strength.quantity, strength.limits, strength.computed_from
    ('ucs_mpa', (0.0, 600000.0), ('failure_load_kn',))
    >>> meaning("Borehole no.").id_of, meaning("Schmidt rebound number").kind.value
    ('hole', 'measurement')
    >>> meaning("单轴抗压强度/MPa").quantity, meaning("Nº de sondeo").id_of
    ('ucs_mpa', 'hole')
    """
    name = re.sub(rf"{REPEAT}\d+$", "", name)
    unit = split_unit(name)[1]
    if declared:
        return _declared(declared, unit)
    if is_limit_column(name):
        return Meaning(Kind.REMARK, unit=unit)
    if named := _named(name, unit) or _of_logs(name):
        return named
    english = _described(name, unit)
    if english and english.id_of:
        return english
    # `Charge de rupture` is French throughout, and so no charge.
    if english and not _readings(name):
        return english
    return _translated(name, unit) or english or Meaning(unit=unit)


def meanings(frame: pd.DataFrame, declared: Mapping[str, str] | None = None) -> dict[str, Meaning]:
    """What each of a table's own columns means, going by its values where its name is silent.

    `declared` has, by column name, what the user says that a column is. See `meaning`.
    """
    declared = declared or {}
    by_name = meanings_by_name(schema.own_columns(frame), declared)
    found = {name: _with_values(named, frame[name]) for name, named in by_name.items()}
    found |= {
        name: _of_quantity("seismograph", None) for name in _seismographs_by_values(frame, found)
    }
    if any(other.known == Stage.CHARGING for other in found.values()):
        # Explosives go by trade names, so in a record of charges any other mass is one too.
        for name, column_meaning in found.items():
            is_mass = column_meaning.unit is not None and units_convert(column_meaning.unit, "kg")
            if column_meaning == Meaning(unit=column_meaning.unit) and (
                is_mass or bare(name) == "total"
            ):
                found[name] = _of_quantity("charge_item", column_meaning.unit)
            elif column_meaning == Meaning(unit="kg/m3") and _is_far_lighter_than_rock(frame[name]):
                found[name] = _of_quantity("powder_factor_kg_m3", "kg/m3")
    if "flagged_share" in found:  # a round's logs were summarised, and counted
        found |= {name: _of_quantity("bookkeeping", None) for name in {"holes", "cores"} & {*found}}
    return found | {name: meaning(name, declaration) for name, declaration in declared.items()}


def meanings_by_name(
    names: Iterable[str], declared: Mapping[str, str] | None = None
) -> dict[str, Meaning]:
    """What some columns of one table mean, going by their names alone. See `meanings`.

    Examples
    --------
    >>> found = meanings_by_name(["W (kg)", "R (m)", "PPV"])
    >>> [column.quantity for column in found.values()]
    ['charge_per_delay_kg', 'blast_distance_m', 'vibration']
    """
    return dict(_in_company(tuple(names), tuple((declared or {}).items())))


def is_id(name: str) -> bool:
    """Whether a column's name is that of an id."""
    return meaning(name).kind == Kind.ID


def ids_of(
    thing: str, frame: pd.DataFrame, found: Mapping[str, Meaning] | None = None
) -> list[str]:
    """The columns that say, for most rows, which hole, round or other thing they belong to.

    `thing` is one of the values of `Meaning.id_of`. Unless the columns' meanings were `found`
    already, their names alone decide. An empty text counts as a gap.
    """
    found = found or {name: meaning(name) for name in schema.own_columns(frame)}
    named = [
        name for name, other in found.items() if other.kind == Kind.ID and other.id_of == thing
    ]
    return [
        name
        for name in sorted(named, key=lambda name: found[name].quantity != thing)
        if (frame[name].notna() & (frame[name] != "")).mean() >= _LEAST_FILLED
    ]


def are_classes(name: str, values: Iterable[object]) -> bool:
    """Whether a column name speaks of a class, or most of its distinct values are rocks or grades.

    Examples
    --------
    >>> are_classes("Zünderart", []), are_classes("X", ["Granit", "Gneis", "Störung"])
    (True, True)
    >>> are_classes("X", ["II", "Ⅳ级"]), are_classes("X", ["Granite Hill Quarry", "Mina II"])
    (True, False)
    """
    english = [text for word in words(name) for text in _readings(word, whole=False)]
    if CLASS_WORDS.intersection(words(" ".join([stem(name), *english]))):
        return True
    texts = [unicodedata.normalize("NFKC", str(value)) for value in islice(values, _MOST_JUDGED)]
    classes = [
        text
        for text in texts
        if (names_ground(text) or _ROMAN_CLASS.search(text))
        and not any(meaning(word).id_of == "site" for word in words(text))
    ]
    return len(classes) > len(texts) / 2


def column_of(quantity: str, names: Iterable[str]) -> str | None:
    """The first of the names that means a quantity, such as `rock_type`, if any does."""
    return next((name for name in names if meaning(str(name)).quantity == quantity), None)


def common_names(column: str, names: Iterable[str]) -> list[str]:
    """The column names that can stand for a column of a built-in table, the likeliest first."""
    ranks = _ranks(column)
    rank_of = {
        name: ranks[spelled] + (len(ranks) if spelled != bare(name) else 0)
        for name in names
        for spelled in reversed(_spellings(name))
        if spelled in ranks
    }
    found = list(rank_of)
    if not split_unit(column)[1] and column != "time":  # "Face (m2)" is no id
        found = [name for name in found if not split_unit(name)[1]]
    return sorted(found, key=lambda name: (name != column, rank_of[name]))


@lru_cache(maxsize=8192)
def synonym(column_name: str) -> str:
    """Return the quantity that a name can only mean, such as `ucs_mpa`, or else the name."""
    name = meaning(column_name).quantity
    entry = QUANTITIES.get(name)
    if (
        entry
        and entry.synonyms
        and {bare(name), *_listed(entry.synonyms)} & {*_spellings(column_name)}
    ):
        return name
    return column_name


@lru_cache(maxsize=256)
def _in_company(
    names: tuple[str, ...], declared: tuple[tuple[str, str], ...]
) -> Mapping[str, Meaning]:
    """The names' meanings, with those of the short ones that the other columns make sure."""
    told = dict(declared)
    found = {name: meaning(name, told.get(name, "")) for name in names}
    # A bare `Charge` may turn out to be that of one delay.
    unsure = [
        name
        for name, column in found.items()
        if name not in told
        and (column.quantity in ("", "explosives_kg", "charge_item") and not column.id_of)
        and column.kind != Kind.REMARK
    ]
    for quantity, entry in _KNOWN_IN_COMPANY * 2:  # one short name may make another sure
        present = {column.quantity for column in found.values()}
        # A table has many results of a blast, and one of anything else.
        is_result = entry.known == Stage.BLAST
        if present.isdisjoint(entry.beside) or (quantity in present and not is_result):
            continue
        fitting = _short_names_of(quantity, {name: found[name] for name in unsure})
        for name in fitting if is_result else _the_one_of(fitting, found):
            found[name] = _of_quantity(quantity, found[name].unit)
            unsure.remove(name)
    return found


def _the_one_of(names: list[str], found: Mapping[str, Meaning]) -> list[str]:
    """The only name, or the one that goes with the only reading: `Distance A` with `PPV A`."""
    readings = [name for name, column in found.items() if column.quantity in SHAKING]
    if len(names) > 1 and len(readings) == 1:
        named = {*words(readings[0], digits=True)}
        shared = {name: len(named & {*words(name, digits=True)}) for name in names}
        names = [name for name in names if shared[name] == max(shared.values())]
    return names if len(names) == 1 else []


def _short_names_of(quantity: str, found: Mapping[str, Meaning]) -> list[str]:
    """The columns that have a quantity's likeliest short name, or else a telling unit."""
    entry = QUANTITIES[quantity]
    spellings = {
        name: [" ".join(words(name, digits=True)), *_readings(name, whole=False)]
        for name, column in found.items()
        if _unit_fits(quantity, column.unit)
    }
    by_unit = [
        name for name in spellings if (found[name].unit or known_unit(name)) in entry.telling_units
    ]
    for pattern in entry.short_names.split(", "):
        if fitting := [
            name
            for name, texts in spellings.items()
            if any(re.fullmatch(pattern, text) for text in texts)
        ]:
            return list(dict.fromkeys([*fitting, *by_unit]))
    return by_unit


def _readings(name: str, whole: bool = True) -> list[str]:
    """A name in another language in English; by default only if all its words are known."""
    translation = translate(stem(name))
    return list(translation.readings) if translation.is_whole or not whole else []


@lru_cache(maxsize=8192)
def _spellings(name: str) -> tuple[str, ...]:
    """Return a name without case, spacing and unit; and its English readings, if it is foreign."""
    if _named(name, split_unit(name)[1]):
        return (bare(name),)
    return (bare(name), *map(loose, _readings(name)))


def _named(column_name: str, unit: str | None) -> Meaning | None:
    """The meaning of a column name that is one of a quantity's English names."""
    name = _by_name(bare(column_name), unit)
    whole_unit = known_unit(column_name) if "/" in column_name else None
    return _of_quantity(name, unit or whole_unit) if name else None


def _described(column_name: str, unit: str | None) -> Meaning | None:
    """The meaning that a column name's English words give it."""
    if (thing := _thing_named(column_name)) is not None:
        return Meaning(Kind.ID, id_of=thing)
    text = " ".join(words(column_name))
    for name, entry in QUANTITIES.items():
        if entry.pattern and re.search(entry.pattern, text) and _unit_fits(name, unit):
            return _of_quantity(name, unit)
    return _of_statistic(column_name, unit)


def _translated(name: str, unit: str | None) -> Meaning | None:
    """The meaning of the first English reading of a column name that has one."""
    readings = [f"{text} ({unit})" if unit else text for text in _readings(name, whole=False)]
    for find, reading in product((_named, _described), readings):
        if found := find(reading, unit):
            return found
    # Labs put a quantity's symbol after its name, as in `Dichte ρ`.
    found = _named(_SYMBOL.sub("", readings[0]), unit) if readings else None
    return found if found and found.known == Stage.LAB else None


@lru_cache(maxsize=1024)
def _listed(*lists: str) -> tuple[str, ...]:
    return tuple(loose(name) for names in lists for name in names.split(",") if name)


@lru_cache(maxsize=1024)
def _ranks(column: str) -> dict[str, int]:
    entry = QUANTITIES.get(column, Quantity())
    names = [bare(column), *_listed(entry.synonyms, entry.names, entry.record_names)]
    return {name: names.index(name) for name in names}


@cache
def _quantities_by_name() -> dict[str, list[str]]:
    """Return the quantities that each English name, as `bare` gives it, may mean."""
    found: dict[str, list[str]] = {}
    for name, entry in QUANTITIES.items():
        for spelled in (bare(name), *_listed(entry.synonyms, entry.names)):
            found.setdefault(spelled, []).append(name)
    return found


def _by_name(spelled: str, unit: str | None) -> str:
    """Return the quantity that is known by a name, as `bare` gives it. Empty if none is."""
    for name in _quantities_by_name().get(spelled, ()):
        if _unit_fits(name, unit):
            # Without a unit these are more often the letters of a formula than coordinates.
            return "" if spelled in ("x", "y", "z") and not unit else name
    return ""


def _unit_fits(name: str, unit: str | None) -> bool:
    entry, wanted = QUANTITIES[name], split_unit(name)[1]
    if entry.units:
        return unit in entry.units
    if unit and entry.kind in (Kind.ID, Kind.CLASS) and not wanted:
        return False
    if unit and entry.known == Stage.CHARGING and units_convert(unit, "kN"):
        return False  # many languages have one word for a charge and a load
    return units_convert(unit, wanted)


def _of_quantity(name: str, unit: str | None) -> Meaning:
    entry, wanted = QUANTITIES[name], split_unit(name)[1]
    limits = entry.limits
    if limits and wanted:
        if unit and units_convert(unit, wanted):
            limits = convert(limits[0], wanted, unit), convert(limits[1], wanted, unit)
        else:
            limits = None
    id_of = name if entry.kind == Kind.ID else ""
    return Meaning(entry.kind, name, unit, id_of, entry.known, limits, entry.computed_from)


def _declared(declared: str, unit: str | None) -> Meaning:
    if declared in QUANTITIES:
        return _of_quantity(declared, unit)
    if declared in ID_WORDS:
        return Meaning(Kind.ID, id_of=declared)
    if declared in list(Kind):
        return Meaning(Kind(declared), unit=unit)
    raise unknown("meaning", declared, [*Kind, *filter(None, ID_WORDS), *QUANTITIES])


def _of_logs(column_name: str) -> Meaning | None:
    """A column that is made from logs: a channel's statistic, or two channels' correlation."""
    channels = tuple(name for name in _CHANNELS if name in column_name)
    if len(channels) == 1 and re.fullmatch(rf"{channels[0]}_[a-z]+", column_name):
        return Meaning(quantity=channels[0], known=Stage.LOGS)
    if column_name.startswith("mwd_") or (channels and column_name.startswith("corr_")):
        return Meaning(known=Stage.LOGS, computed_from=channels)
    return None


def _of_statistic(column_name: str, unit: str | None) -> Meaning | None:
    """Return the meaning of a name such as `Mean UCS` or `log UCS`. Only a mean has limits."""
    name = _by_name(without_statistics(column_name), unit)
    if not name or QUANTITIES[name].kind not in (Kind.MEASUREMENT, Kind.POSITION):
        return None
    found = _of_quantity(name, unit)
    return found if MEANS & set(words(column_name)) else replace(found, limits=None)


def _thing_named(column_name: str) -> str | None:
    """The thing that an id names: empty if it does not say, and None if it is no id."""
    parts: list[str] = []
    for word in words(column_name):
        glued = re.fullmatch(r"(.{2,}?)(id|no|nr|number|name)", word)
        parts += glued.groups() if glued and glued[1] in _ALL_ID_WORDS else [word]
    if split_unit(column_name)[1] or parts in (["n"], ["s"], ["log", "n"], ["log", "s"]):
        return None  # a measurement, or a symbol for one
    only_id_words = _ALL_ID_WORDS.issuperset(parts) and (bool(parts) or column_name == "#")
    if not (only_id_words or IDENTIFIERS & set(parts)):
        return None
    return next((thing for thing, names in ID_WORDS.items() if names & set(parts)), "")


def _seismographs_by_values(frame: pd.DataFrame, found: Mapping[str, Meaning]) -> list[str]:
    """The columns such as `Location` and `Station` that differ among the readings of one blast."""
    if not any(column.quantity in DISTANCES for column in found.values()):
        return []
    of_blast = [
        name
        for name, column in found.items()
        if (column.id_of == "round" or column.quantity in ("date", "charge_per_delay_kg"))
        and frame[name].notna().mean() >= _LEAST_FILLED
    ]
    places = [
        name
        for name, column in found.items()
        if (column.id_of == "site" and not column.quantity)
        or words(name)[:1] in (["site"], ["station"])
    ]
    if not (of_blast and places):
        return []
    is_apart = frame.groupby(of_blast, dropna=False)[places].transform("nunique") > 1
    return [name for name in places if is_apart[name].mean() > 0.5 and _repeats(frame[name])]


def _repeats(column: pd.Series) -> bool:
    return bool(column.nunique() <= max(column.count() / 2, 1))


def _with_values(found: Meaning, column: pd.Series) -> Meaning:
    """A column's meaning by its name, corrected by what it holds."""
    if found.quantity == "seismograph" and not _repeats(column):
        return Meaning(Kind.ID)
    if column.dtype.kind == "M":
        return found if found.kind == Kind.DATE else Meaning(Kind.DATE)
    if is_numeric(column):
        return _with_numbers(found, column)
    is_vague = found == Meaning() or (found.kind == Kind.ID and not found.quantity)
    if found.kind != Kind.MEASUREMENT and not is_vague:
        return found
    filled = column.dropna()
    distinct = pd.Series(filled.unique()).astype(str)
    if is_vague and _name_holes(distinct):
        return Meaning(Kind.ID, id_of="hole")
    if found.kind == Kind.ID:
        return found
    if _look_like_codes(distinct):
        return Meaning(Kind.ID)
    if len(distinct) > max(len(filled) / 2, 1):
        return Meaning(Kind.REMARK)
    return replace(found, kind=Kind.CLASS, limits=None)


def _with_numbers(found: Meaning, column: pd.Series) -> Meaning:
    unnamed = found.kind == Kind.ID and not found.id_of
    if not (unnamed or found == Meaning()):
        return found
    values = column.dropna().to_numpy(float)
    if unnamed:  # `Id` is also the symbol of an index test
        return Meaning() if len(values) and (values % 1 != 0).mean() > 0.5 else found
    if len(values) and values[0] > values[-1]:  # the newest row is on top
        values = values[::-1]
    counts_rows = len(values) >= 10 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    return Meaning(Kind.ID, id_of="row") if counts_rows else found


def _is_far_lighter_than_rock(kg_per_m3: pd.Series) -> bool:
    return is_numeric(kg_per_m3) and bool(kg_per_m3.median() < 50)


def _name_holes(distinct: pd.Series) -> bool:
    """Whether all values are a word for a hole and a number, such as BH-1 or Sondeo 2."""
    stems = distinct.str.extract(_NUMBERED, expand=False).fillna("").unique()
    return bool(len(stems)) and all(meaning(word).id_of == "hole" for word in stems)


def _look_like_codes(distinct: pd.Series) -> bool:
    """Whether there are many values that differ only in a number, such as KB-1 to KB-24."""
    stems = distinct.str.extract(r"^(\D*)\d", expand=False)
    return bool(
        len(distinct) >= 8
        and stems.notna().all()
        and stems.str.casefold().nunique() <= len(distinct) / 4
    )
