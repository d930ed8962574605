"""Headings that mean the same: by spelling, and by the common names of built-in columns."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from rockcore.errors import BadInput
from rockcore.read.units import factor, split_unit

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
