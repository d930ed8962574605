"""Units as headers and rig files spell them, and the factors between them."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import Any

from rockcore.columns.glossary import UNSPACED, in_latin_letters
from rockcore.common.errors import BadInput

Sizes = dict[str, float]


def _per(above: Sizes, below: Sizes) -> Sizes:
    return {f"{a}/{b}": above[a] / below[b] for a in above for b in below}


_LENGTH = {"m": 1, "dm": 0.1, "cm": 0.01, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "km": 1e3}
_LENGTH |= {"ft": 0.3048, "in": 0.0254, "yd": 0.9144}
_AREA = {f"{unit}2": size**2 for unit, size in _LENGTH.items()}
_VOLUME = {f"{unit}3": size**3 for unit, size in _LENGTH.items()}
_VOLUME |= {"l": 1e-3, "ml": 1e-6, "gal": 3.785411784e-3}  # the US gallon
_TIME: Sizes = {"s": 1, "ms": 1e-3, "us": 1e-6, "min": 60, "h": 3600, "day": 86400, "yr": 31557600}
_MASS = {"kg": 1, "g": 1e-3, "Mg": 1e3, "t": 1e3, "lb": 0.45359237}
_FORCE = {"N": 1, "daN": 10, "kN": 1e3, "MN": 1e6, "mN": 1e-3, "kgf": 9.80665, "tf": 9806.65}
_FORCE |= {"lbf": 4.4482216152605, "kip": 4448.2216152605}
_PSI = _FORCE["lbf"] / _AREA["in2"]
_ENERGY: Sizes = {"J": 1, "kJ": 1e3, "MJ": 1e6}
_DIMENSIONS: dict[str, Sizes] = {
    "length": _LENGTH,
    "area": _AREA,
    "volume": _VOLUME,
    "time": _TIME,
    "mass": _MASS,
    "force": _FORCE,
    "energy": _ENERGY,
    "speed": _per(_LENGTH, _TIME),
    "flow": _per(_VOLUME, _TIME),
    "density": _per(_MASS, _VOLUME),
    "unit weight": _per(_FORCE, _VOLUME),
    "mass per length": _per(_MASS, _LENGTH),
    "diffusivity": _per(_AREA, _TIME),
    "compressibility": _per(_AREA, _FORCE),
    "pressure": {"Pa": 1, "hPa": 100, "kPa": 1e3, "MPa": 1e6, "GPa": 1e9, "bar": 1e5, "mbar": 100}
    | {"psi": _PSI, "ksi": 1e3 * _PSI, "psf": _PSI / 144, "ksf": 1e3 * _PSI / 144}
    | {"tsf": 2e3 * _PSI / 144}  # the US short ton
    | _per(_FORCE, _AREA)
    | _per(_ENERGY, _VOLUME),
    "torque": {f"{force}.m": size for force, size in _FORCE.items()}
    | {f"{force}.ft": _FORCE[force] * _LENGTH["ft"] for force in ("lbf", "kip")},
    "rotation speed": {"rpm": 1, "r/min": 1, "r/s": 60, "rad/s": 30 / math.pi},
    "rate": _per({"1": 1}, _TIME),
    "frequency": {"Hz": 1, "kHz": 1e3},
    "sound level": {"dB": 1},  # a logarithm, which no factor converts to a pressure
    "share": {"%": 0.01, "ppm": 1e-6, "fraction": 1},
    "angle": {"deg": 1, "rad": 180 / math.pi, "gon": 0.9},
    "temperature": {"degC": 1},
    "slowness": {"us/m": 1, "us/ft": 1 / _LENGTH["ft"]},
    "gamma radiation": {"gAPI": 1},
    "count rate": {"cps": 1},
    "voltage": {"mV": 1},
    "resistivity": {"ohm.m": 1, "ohm.cm": 0.01},
    # Kept apart from densities, so that a mistyped Mg/m3 is refused rather than divided by 1e9.
    "concentration": {"mg/m3": 1, "mg/l": 1e3},
    "trace mass": {"mg": 1},
}
_UNITS = {unit: (kind, size) for kind, sizes in _DIMENSIONS.items() for unit, size in sizes.items()}
_CASELESS = {unit.lower(): unit for unit in reversed(_UNITS)}
_SPELLINGS = {
    "m": "meter meters metre metres mmd mbgl", "ft": "feet foot", "in": "inch inches", "um": "μm",
    "s": "sec second seconds", "us": "μs", "min": "minute minutes", "h": "hr hour hours",
    "day": "days", "l": "litre litres liter liters", "gal": "gal[us] galus", "cm3": "cc",
    "t": "tonne tonnes", "lb": "lbs", "bar": "bars", "mbar": "mb mbars", "r": "rev tr u",
    "%": "pct percent volpercent vol% wt%", "deg": "° degree degrees", "degC": "°c",
    "m/s": "mps", "l/min": "lpm", "gal/min": "gpm", "lb/ft3": "pcf",
    "kg/m3": "k/m3 kgpm3 kgm3 kgm-3",
    "g/cm3": "g/c3 gcm3 gcm-3 gcc", "N.m": "nm n/m", "daN.m": "danm", "kN.m": "knm kn/m",
    "lbf.ft": "ft.lb ft.lbf lb.ft ft-lb ft-lbf ftlb", "1/s": "/s s-1", "1/min": "/min min-1",
    "kip": "kips klbf klb klbs", "kip.ft": "kip-ft kft.lbf", "kgf/cm2": "kg/cm2 kp/cm2 ksc",
    "kgf/mm2": "kg/mm2", "tf/m2": "t/m2", "tsf": "ton/ft2 tons/ft2", "psi": "lb/in2",
    "in/s": "ips", "kg": "kgs",
    "psf": "lb/ft2", "fraction": "frac v/v m3/m3", "us/ft": "us/f", "ohm.m": "ohmm ohm-m",
}  # fmt: skip
_ALIASES = {alias: unit for unit, aliases in _SPELLINGS.items() for alias in aliases.split()}
# Without brackets these are more often words: `ucs_min`, `Bearing N`.
_ALSO_WORDS = {"min", "N", "t", "l", "h", "day", "fraction", "us", "rad", "cps", "mV", "gAPI"}
_BRACKETS = str.maketrans("【】〔〕", "[][]")
_BEFORE_UNIT = re.compile(rf"(?<=.)(?:[\s_,/]+(?:in\s+)?|(?=%))|(?<=[{UNSPACED}])(?=[A-Za-z])")
# A microphone's linear weighting, as in `dB(L)`; and what a charge is of, as in `kg/delay`.
_UNWEIGHTED = re.compile(r"(?i)(?<![a-z])(dB|Pa|psi)\.? ?(\((L|Z|lin\w*)\)|[LZ]\b|lin\w*)")
_OF_EACH = re.compile(r"(?i)[(\[]?(?<![a-z])(kg|lbs?)[ _]?(?:/|per)[ _]?(delay|hole)[)\]]?$")
# `(-)` says only that there is no unit. Of these quantities, it says that they are not percentages.
_FRACTION = re.compile(
    r"(.*(?:porosity|content|moisture|saturation|absorption).*?)\s*[(\[]\s*[-–—1]\s*[)\]]", re.I
)


@lru_cache(maxsize=4096)
def known_unit(text: str) -> str | None:
    """Return the usual spelling of a unit, or None if the text is not one.

    Letter case matters only where it tells two units apart: Mg and mg, MN and mN, Nm and nm.
    """
    text = unicodedata.normalize("NFKC", text).strip().replace("^", "").replace("−", "-")
    text = text if text.isascii() else in_latin_letters(text)
    text = re.sub(r"[\s·⋅•・*]+", ".", re.sub(r"\s*/\s*|\s+per\s+", "/", text))
    text = re.sub(r"\.([a-z]+)-(?:1|([23]))$", r"/\1\2", text)  # g·cm-3
    if text in _UNITS:
        return text
    parts = [_ALIASES.get(part.lower(), part) for part in text.split("/")]
    text = _ALIASES.get(text.lower(), "/".join(parts))
    return text if text in _UNITS else _CASELESS.get(text.lower())


def factor(from_unit: str, to_unit: str) -> float:
    """Return what to multiply by to go from one unit to another.

    Examples
    --------
    >>> factor("dm/min", "m/min")
    0.1
    """
    if from_unit == to_unit:
        return 1.0
    units = known_unit(from_unit), known_unit(to_unit)
    if units[0] is None or units[1] is None:
        raise BadInput(f"The unit {to_unit if units[0] else from_unit!r} is not known.")
    (from_kind, from_size), (to_kind, to_size) = _UNITS[units[0]], _UNITS[units[1]]
    if (from_kind, to_kind) == ("rate", "rotation speed"):
        from_kind, from_size = to_kind, from_size * 60
    if from_kind != to_kind:
        raise BadInput(
            f"{from_unit} ({from_kind}) cannot be converted to {to_unit} ({to_kind}). "
            "Correct the unit."
        )
    return float(f"{from_size / to_size:.15g}")


def convert(values: Any, from_unit: str, to_unit: str) -> Any:
    """Return a number, array or series in another unit."""
    times = factor(from_unit, to_unit)
    # Dividing by a whole number rounds once, so that 2650 kg/m3 is exactly 2.65 g/cm3.
    divisor = float(f"{1 / times:.12g}")
    return values / divisor if divisor.is_integer() else values * times


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str | None]:
    """Return a column name without its unit, and the unit if it has a known one.

    Examples
    --------
    >>> split_unit("Density [kg/m³]"), split_unit("ucs_mpa"), split_unit("Is(50)")
    (('Density', 'kg/m3'), ('ucs', 'MPa'), ('Is(50)', None))
    """
    name, unit = _split_unit(header)
    # In `torque_nm`, lower case is the style of the name, and no prefix.
    return name, "N.m" if unit == "nm" and re.search("(?i)torque|moment", name) else unit


def _split_unit(header: str) -> tuple[str, str | None]:
    text = unicodedata.normalize("NFKC", header).strip().translate(_BRACKETS)
    text = _OF_EACH.sub(r" per \2 (\1)", _UNWEIGHTED.sub(r"\1", text))
    if fraction := _FRACTION.fullmatch(text):
        return fraction[1], "fraction"
    for found in reversed(list(re.finditer(r"\(([^()]*)\)|\[([^\[\]]*)\]", text))):
        name = " ".join(f"{text[: found.start()]} {text[found.end() :]}".split())
        if name and (unit := known_unit(found[0][1:-1].split(",")[0])):
            return name, unit
    if known_unit(text):
        return header, None
    for gap in list(_BEFORE_UNIT.finditer(text))[-3:]:
        tail = text[gap.end() :]
        if "_" in tail:  # snake_case has neither slashes nor capitals
            tail = re.sub("_(per_)?", "/", tail).upper()
        if (unit := known_unit(tail)) and unit not in _ALSO_WORDS:
            return text[: gap.start()], unit
    return header, None
