"""Headings that mean the same: by spelling, and by the common names of built-in columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import pandas as pd

from rockcore.columns.units import convert, factor, split_unit
from rockcore.errors import BadInput, unknown

# Numbers the second of two columns with one heading, as in "Depth #2".
REPEAT = " #"
# Besides its own name. Of two headings in one file, the earlier here is taken.
_COMMON_NAMES = {
    "site": "tunnel, site name, project, mine",
    "round": "round no, round id, round number, face no, face number, face, ring, ring id, ring no,"
    " blast no, blast id, blast number, blast",
    "hole": "hole id, hole no, hole number, hole name, borehole, borehole id, borehole no, bh,"
    " bh id, bh no, drillhole, drillhole id, loca id, well, well id",
    "specimen": "specimen id, specimen no, spec ref, sample id, sample no, sample, experiment id",
    "rig": "rig id, rig no, rig serial number, machine",
    "boom": "boom no, boom id",
    "hole_type": "type",
    "rock_type": "rock, lithology, rock name",
    "support_class": "support pattern, tunnel support pattern, support",
    "date": "blast date, test date, date tested, datum",
    "time": "timestamp, date time, elapsed time",
    "started": "start time, start, date time, date",
    "depth_m": "hd, hole depth, specimen depth, spec dpth, sample depth, depth from, from,"
    " top depth, depth top, measured depth, md, length tag",
    "depth_to_m": "to, bottom depth, base depth, depth base",
    "chainage_m": "chainage start, start chainage, chainage from, ch, peg, peg start, station",
    "length_m": "hole length, drilled length, hole depth, depth",
    "bit_diameter_mm": "hole diameter, diameter, bit size",
    "area_m2": "face area, cross section, section area",
    "advance_m": "progression, round length, pull",
    "planned_volume_m3": "theoretical volume, design volume",
    "excavated_volume_m3": "excavation volume, actual volume",
    "overbreak_m3": "overbreak volume",
    "explosives_kg": "explosive, total explosives, charge, total charge, charge weight",
    "powder_factor_kg_m3": "specific charge, kg/m3",
    "penetration_rate_m_min": "pr, rop, rate of penetration, penetr rate, penetration, drill rate,"
    " drilling rate",
    "percussion_pressure_bar": "hp, pp, hammer pressure, perc pressure, percussive pressure,"
    " percussion",
    "feed_pressure_bar": "fp, feeder pressure, pulldown pressure, feed",
    "damper_pressure_bar": "dp, damp pressure, damping pressure, dampening pressure",
    "rotation_speed_rpm": "rs, rpm, rotary speed, rotation",
    "rotation_pressure_bar": "rp, rot pressure, rotation",
    "flush_flow_l_min": "wf, water flow, flushing flow, flow",
    "flush_pressure_bar": "wp, flp, water pressure, flushing pressure",
    "thrust_kn": "feed force, weight on bit, wob, feed",
    "ucs_mpa": "uniaxial compressive strength, unconfined compressive strength, rucs ucs,"
    " compressive strength, ultimate stress, σc, sigma c, qu",
    "is50_mpa": "point load index, point load strength, point load, pli, plsi",
    "bulk_density_g_cm3": "density, wet density",
    "water_content_pct": "moisture content, moisture cont, moisture",
    "porosity_pct": "total porosity, effective porosity",
    "vp_m_s": "p wave velocity, p velocity",
    "x_m": "easting, east",
    "y_m": "northing, north",
    "z_m": "elevation",
    "collar_x_m": "easting, x",
    "collar_y_m": "northing, y",
    "collar_z_m": "elevation, z",
}
# Names that can mean nothing else, so that two of a user's own files may be joined on them.
_SYNONYMS = {
    "hole": r"((bore|drill)?hole|bh)(id|no|number|name)?",
    "round": r"round(id|no|number)?",
    "specimen": r"(specimen|sample)(id|no)?",
    "rock_type": r"rock(type|name)?|lithology",
    "ucs_mpa": r"ucs|(uniaxial|unconfined)compressivestrength",
}


@lru_cache(maxsize=8192)
def loose(heading: str) -> str:
    """A heading without its letter case, spacing and punctuation."""
    folded = unicodedata.normalize("NFKC", heading).casefold()
    parts = re.split(r"(?<=\d)[.,_](?=\d)", folded)  # a 1.5 mm sieve is not a 15 mm one
    return ".".join(re.sub(r"[\W_]+", "", part) for part in parts) or folded


def bare(heading: str) -> str:
    """The same without its unit or date pattern."""
    return loose(split_unit(re.sub(r"(?i)[(\[]([dmy]{2,4}[-./]?){3}.*", "", heading))[0])


def convertible(heading: str, wanted: str) -> bool:
    """Whether two headings' units are of one kind, as far as they give any."""
    given, unit = split_unit(heading)[1], split_unit(wanted)[1]
    try:
        return not given or not unit or bool(factor(given, unit))
    except BadInput:
        return False


def common_names(column: str, headings: Iterable[str]) -> list[str]:
    """The headings that mean a built-in column, the likeliest first."""
    ranks = _ranks(column)
    found = [heading for heading in headings if bare(heading) in ranks]
    if not split_unit(column)[1] and column != "time":  # "Face (m2)" is no id
        found = [heading for heading in found if not split_unit(heading)[1]]
    return sorted(found, key=lambda heading: (heading != column, ranks[bare(heading)]))


@lru_cache(maxsize=1024)
def _ranks(column: str) -> dict[str, int]:
    names = [bare(column), *map(loose, filter(None, _COMMON_NAMES.get(column, "").split(",")))]
    return {name: names.index(name) for name in names}


@lru_cache(maxsize=8192)
def synonym(heading: str) -> str:
    """The same for `Borehole` and `Hole ID`."""
    has_unit = bool(split_unit(heading)[1])  # "Hole (mm)" is no id
    meanings = (
        column
        for column, pattern in _SYNONYMS.items()
        if re.fullmatch(pattern, bare(heading)) and (column == "ucs_mpa" or not has_unit)
    )
    return next(meanings, heading)


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that a user means, whatever its case, spacing and unit.

    Examples
    --------
    >>> find_column("ucs", ["Hole", "UCS (MPa)"])
    'UCS (MPa)'
    """
    columns = list(columns)
    if name in columns:
        return name
    found = [each for each in columns if loose(each) == loose(name)]
    # Under a heading that spans a mean and a deviation, the heading alone means the mean.
    for suffix in ("", "μ", "mean"):
        found = found or [each for each in columns if bare(each) == bare(name) + suffix]
    found = found or [each for each in columns if synonym(each) == synonym(name)]
    if len(found) > 1:
        raise BadInput(f"{name!r} could be {' or '.join(map(repr, found))}. Give the full name.")
    if not found:
        raise unknown("column", name, columns)
    return found[0]


def align_columns(
    frame: pd.DataFrame, wanted: Sequence[str], source: str, required: bool = True
) -> pd.DataFrame:
    """Rename and convert a frame's columns to the `wanted` ones.

    Parameters
    ----------
    source
        What to call the frame in messages.
    required
        If true, give the wanted columns alone, in order, and refuse a frame that lacks one. If
        false, give all the frame's columns, with those that match renamed.
    """
    given = frame.columns.tolist()
    if given == list(wanted):
        return frame
    if len(set(given)) < len(given):
        twice = next(each for each in given if given.count(each) > 1)
        raise BadInput(f"{source} has two columns {twice!r}. Rename or drop one.")
    labels = {str(label): label for label in given}
    found = {
        name: labels[own] for name, own in match_headings(labels, wanted, source, required).items()
    }
    renamed = {own: name for name, own in found.items() if own != name}
    if required:
        frame = frame[[found[name] for name in wanted]]
    if renamed:
        frame = frame.rename(columns=renamed)
    for own, name in renamed.items():
        if units := differing_units(str(own), name):
            try:
                frame[name] = convert(frame[name].astype(float), *units)
            except (TypeError, ValueError) as error:
                raise BadInput(f"{source}, column {own!r}: expected numbers ({error}).") from error
    return frame


def matching_headings(headings: Iterable[str], wanted: Sequence[str]) -> dict[str, str]:
    """The heading for each of the wanted columns that has one."""
    found = match_headings(map(str, headings), wanted, "", required=False)
    return {name: found[name] for name in wanted if name in found}


def differing_units(own: str, wanted: str) -> tuple[str, str] | None:
    """The units to convert between, if the headings give two that differ."""
    given, unit = split_unit(own)[1], split_unit(wanted)[1]
    return (
        (given, unit) if given and unit and given != unit and loose(own) != loose(wanted) else None
    )


def match_headings(
    headings: Iterable[str], wanted: Sequence[str], source: str, required: bool
) -> dict[str, str]:
    """The heading for each wanted name. The closest matches are made first, and each only once."""
    given = dict.fromkeys(headings)
    found = {name: name for name in wanted if name in given}
    free = [heading for heading in given if heading not in found]
    for key in (loose, bare, None, synonym) if required else (loose, bare, synonym):
        for name in [name for name in wanted if name not in found] if free else ():
            alike = [own for own in free if key(own) == key(name)] if key else None
            alike = common_names(name, free) if alike is None else alike
            fitting = [own for own in alike if key is loose or convertible(own, name)]
            if len(fitting) == 1 or (fitting and key is None):
                found[name] = fitting[0]
                free.remove(fitting[0])
            elif required and fitting:
                raise _twice(source, name, fitting)
    for name in wanted if required else ():
        if name not in found:
            raise _missing(source, name, free or list(given))
        if (again := f"{found[name]}{REPEAT}2") in free:
            raise _twice(source, name, [found[name], again])
    return found


def _twice(source: str, name: str, headings: list[str]) -> BadInput:
    either = " or ".join(map(repr, headings))
    return BadInput(f"{source}: the input {name!r} could be {either}. Rename or drop one.")


def _missing(source: str, name: str, headings: list[str]) -> BadInput:
    for own in headings:
        if bare(own) == bare(name) and not convertible(own, name):
            return BadInput(
                f"{source}, column {own!r}: its unit does not convert to that of the input "
                f"{name!r}. Correct the heading."
            )
    return BadInput(f"{source} lacks an input of the model. {unknown('column', name, headings)}")
