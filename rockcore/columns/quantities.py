"""The quantities that rockcore knows, and their English names. `glossary.py` has the others."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


class Kind(StrEnum):
    """The part that a column plays in its table."""

    ID = "id"
    POSITION = "position"
    DATE = "date"
    MEASUREMENT = "measurement"
    CLASS = "class"
    REMARK = "remark"


class Stage(StrEnum):
    """When a value becomes known."""

    UNKNOWN = ""
    GROUND = "from the ground investigation or the face"
    DESIGN = "before drilling"
    LOGS = "from the logs"
    CHARGING = "when the round is charged"
    BLAST = "after the blast"
    LAB = "from the lab"


@dataclass(frozen=True)
class Quantity:
    """An entry of the catalogue. Its name in `QUANTITIES` ends in its unit, if it has one.

    Attributes
    ----------
    kind
        The part that it plays.
    known
        When it becomes known.
    synonyms
        Names that can mean nothing else, so that two of a user's files may be joined on them.
    names
        Other usual names. Of two in one file, the earlier here is taken.
    record_names
        Names that mean it only in a built-in table that has such a column.
    pattern
        A regular expression, sought in the words of a column name that is none of the names.
    units
        The only units that a column name may have to mean it, with None for no unit. Empty for any
        that convert.
    limits
        What is physically possible, not what is usual.
    computed_from
        The quantities that it is worked out from.
    by_products
        The quantities that come out of the same test, and so are never known without it.
    repeats
        A quantity that says the same, and is the better input where a table has both.
    unsafe
        The end of its range that a design must allow for. Empty where that depends on the
        question, as for a density.
    beside, short_names, telling_units
        In a table that has one of the quantities `beside`, the short names mean it too, and so
        does any unknown name in a telling unit. Each short name is a regular expression for a
        whole name, the likeliest first.
    is_control
        Whether a crew chooses it. The others are conditions or results.
    rises_with, falls_with
        The quantities whose effect on it is physically sure. `effects.py` applies them.
    """

    kind: Kind = Kind.MEASUREMENT
    known: Stage = Stage.UNKNOWN
    synonyms: str = ""
    names: str = ""
    record_names: str = ""
    pattern: str = ""
    units: tuple[str | None, ...] = ()
    limits: tuple[float, float] | None = None
    computed_from: tuple[str, ...] = ()
    by_products: tuple[str, ...] = ()
    repeats: str = ""
    unsafe: Literal["low", "high", ""] = ""
    beside: tuple[str, ...] = ()
    short_names: str = ""
    telling_units: tuple[str, ...] = ()
    is_control: bool = False
    rises_with: tuple[str, ...] = ()
    falls_with: tuple[str, ...] = ()


# Words for the things that ids name. A name made only of these and of `NUMBERINGS` is an id.
ID_WORDS = {
    "specimen": {"specimen", "sample", "samp", "spec", "experiment", "test"},
    "hole": {
        "hole", "borehole", "drillhole", "corehole", "blasthole", "boring", "bh", "dh", "well",
        "loca", "bore", "ddh",
    },
    "round": {"round", "face", "blast", "ring", "shot"},
    "rig": {"rig", "machine", "jumbo", "operator", "driller", "crew"},
    "boom": {"boom"},
    "site": {"site", "tunnel", "quarry", "mine", "colliery", "project", "location", "locality"},
    "core": {"core", "run"},
    "group": {"group", "cluster", "stretch"},
    "batch": {"batch", "mix", "block"},
    "row": {"row", "record", "item", "serial", "sr", "sl", "unnamed", "fold"},
    "document": {"lab", "laboratory", "report", "certificate", "job", "file", "log"},
    "source": {"source", "reference", "publication", "paper", "author", "authors", "study"},
    "": {"drill", "data", "s"},
}  # fmt: skip
# A column named with one of these words is a class, such as `Cement type`, and so not a site.
CLASS_WORDS = {
    "type", "kind", "class", "classification", "category", "grade", "rating", "method", "pattern",
    "condition", "direction", "orientation", "shape", "colour", "color", "texture",
    "material", "soil", "lith", "litho", "lithology", "lithotype", "facies", "lithofacies",
    "formation", "weathering", "alteration", "mineral", "treatment", "product",
}  # fmt: skip
# Words that make a statistic or a transform of a quantity: `Strength μ`, `ucs_sd`, `log UCS`.
MEANS = {"μ", "mean", "avg", "average", "median"}
STATISTICS = {
    *MEANS, "σ", "sd", "std", "stdev", "dev", "error", "err", "uncertainty", "min", "max", "log",
    "ln", "sqrt", "rounded", "corrected", "normalised", "normalized",
}  # fmt: skip
IDENTIFIERS = {"id", "uid", "uuid", "identifier"}
NUMBERINGS = {
    *IDENTIFIERS,
    "no",
    "nr",
    "num",
    "number",
    "n",
    "name",
    "code",
    "ref",
    "label",
    "index",
}

_ID, _PLACE, _DATE, _CLASS, _REMARK = Kind.ID, Kind.POSITION, Kind.DATE, Kind.CLASS, Kind.REMARK
_NUMBER = Kind.MEASUREMENT
_GROUND, _DESIGN, _LOGS, _LAB = Stage.GROUND, Stage.DESIGN, Stage.LOGS, Stage.LAB
_DEPTHS, _DENSITIES, _PERCENT = (0, 13_000), (0.3, 8), (0, 100)
_BREAKING = "failure|peak|breaking|ultimate|max|maximum"
_OF_A_STRENGTH_TEST = (
    "peak_stress_mpa", "yield_stress_mpa", "failure_strain", "strength_class", "young_modulus_gpa",
    "poissons_ratio",
)  # fmt: skip
# What a seismograph measures of a blast.
SHAKING = ("vibration", "air_overpressure")
_OF_A_SEISMOGRAPH = (*SHAKING, "charge_per_delay_kg")
_OF_THE_BENCH = ("fragment_size", "burden_m", "spacing_m", "powder_factor_kg_m3", *SHAKING)
_CHARGES = ("explosives_kg", "charge_per_hole_kg", "powder_factor_kg_m3")
DISTANCES = ("blast_distance_m", "scaled_distance")
_NO_PEAK = r"^(?!.*\b(freq|accel|displace|duration|time|class|limit|trigger))"
_NAMED = "( name| id| no)?"
_AXIS = r"(tran\w*|vert\w*|longi\w*|radial)"

# Where a column name fits several entries, the first is taken.
QUANTITIES = {
    # Ids
    "site": Quantity(
        _ID,
        names="tunnel, site name, project, mine, tunnel name, project name, mine name, quarry,"
        " quarry name, colliery",
    ),
    "round": Quantity(
        _ID,
        synonyms="round no, round id, round number",
        names="face no, face number, face, ring, ring id, ring no, blast no, blast id,"
        " blast number, blast, shot no, shot id, shot number, shot",
    ),
    "hole": Quantity(
        _ID,
        synonyms="hole id, hole no, hole number, hole name, borehole, borehole id,"
        " borehole no, borehole number, borehole name, bh, bh id, bh no, bh number, bh name,"
        " drillhole, drillhole id, drillhole no, drillhole number, drillhole name",
        names="loca id, well, well id",
    ),
    "specimen": Quantity(
        _ID,
        synonyms="specimen id, specimen no, sample id, sample no, sample",
        names="spec ref, experiment id",
    ),
    "rig": Quantity(_ID, names="rig id, rig no, rig serial number, machine"),
    "boom": Quantity(_ID, names="boom no, boom id"),
    # Dates and remarks
    "date": Quantity(
        _DATE,
        names="blast date, test date, date tested",
        pattern=r"\bdate\b",
    ),
    "time": Quantity(_DATE, names="timestamp, date time, elapsed time"),
    "started": Quantity(_DATE, names="start time", record_names="start, date time, date"),
    "remark": Quantity(
        _REMARK, names="status, flag, event", pattern=r"\b(remark|comment|note)s?\b"
    ),
    "bookkeeping": Quantity(
        _REMARK,
        names="samples, flagged share, log depth, log distance, rate moving variance,"
        " rotation pressure moving variance",
    ),
    # Positions
    "depth_m": Quantity(
        _PLACE,
        names="hd, hole depth, specimen depth, spec dpth, sample depth, depth from, from,"
        " top depth, depth top, measured depth, md, length tag, dept",
        limits=_DEPTHS,
    ),
    "depth_to_m": Quantity(
        _PLACE, names="to, bottom depth, base depth, depth base", limits=_DEPTHS
    ),
    "top_m": Quantity(
        _PLACE, record_names="depth from, from, top depth, depth top, depth", limits=_DEPTHS
    ),
    "base_m": Quantity(
        _PLACE,
        names="bottom",
        record_names="depth to, to, bottom depth, base depth, depth base",
        limits=_DEPTHS,
    ),
    "chainage_m": Quantity(
        _PLACE,
        names="chainage start, start chainage, chainage from, ch, peg, peg start, station, sta, km",
        pattern=r"\b(chainage|peg|stationing)\b",
    ),
    "x_m": Quantity(_PLACE, names="easting, east", pattern=r"\b(easting|nate)\b"),
    "y_m": Quantity(_PLACE, names="northing, north", pattern=r"\b(northing|natn)\b"),
    "z_m": Quantity(_PLACE, names="elevation", pattern=r"\belevation\b|^(ground |reduced )?level$"),
    "collar_x_m": Quantity(_PLACE, record_names="easting, x"),
    "collar_y_m": Quantity(_PLACE, record_names="northing, y"),
    "collar_z_m": Quantity(_PLACE, record_names="elevation, z"),
    **{f"toe_{axis}_m": Quantity(_PLACE) for axis in "xyz"},
    "latitude_deg": Quantity(_PLACE, names="lat", limits=(-90, 90)),
    "longitude_deg": Quantity(_PLACE, names="lon", limits=(-180, 360)),
    # The ground
    "rock_type": Quantity(
        _CLASS,
        _GROUND,
        "rock, lithology, rock name",
        "lith, litho",
        pattern=r"^(main |primary |host )?((rock|lith?olog\w+)( type| code)?|type of rock)$",
    ),
    "rqd_pct": Quantity(
        _NUMBER, _GROUND, names="core rqd, rock quality designation", limits=_PERCENT, unsafe="low"
    ),
    "recovery_pct": Quantity(
        _NUMBER,
        _GROUND,
        names="tcr, core recovery, total core recovery",
        limits=(0, 200),
        unsafe="low",
    ),
    "solid_recovery_pct": Quantity(
        _NUMBER, _GROUND, names="scr, solid core recovery", limits=(0, 200), unsafe="low"
    ),
    "fracture_index": Quantity(
        _NUMBER,
        _GROUND,
        names="fracture frequency",
        record_names="fi, ff",
        limits=(0, 1000),
        unsafe="high",
    ),
    "non_intact_pct": Quantity(_NUMBER, _GROUND, record_names="ni", limits=_PERCENT, unsafe="high"),
    "stratum": Quantity(
        _CLASS, _GROUND, names="formation, geological unit, geology", repeats="rock_type"
    ),
    "description": Quantity(_REMARK, _GROUND, names="desc"),
    "q_value": Quantity(
        _NUMBER, _GROUND, names="barton q, q index", by_products=("q_class",), unsafe="low"
    ),
    "q_class": Quantity(_CLASS, _GROUND, computed_from=("q_value",)),
    "rmr": Quantity(
        _NUMBER,
        _GROUND,
        names="rock mass rating, rmr89",
        limits=_PERCENT,
        by_products=("rmr_class",),
        unsafe="low",
    ),
    "rmr_class": Quantity(_CLASS, _GROUND, computed_from=("rmr",)),
    "gsi": Quantity(
        _NUMBER, _GROUND, names="geological strength index", limits=_PERCENT, unsafe="low"
    ),
    # The lab
    "specimen_size_mm": Quantity(
        _NUMBER,
        _LAB,
        names="length, diameter, height, width, area",
        units=("mm", "cm", "mm2", "cm2"),
    ),
    "direction": Quantity(_CLASS, _LAB, record_names="test type, type, orientation"),
    "ucs_mpa": Quantity(
        _NUMBER,
        _LAB,
        "uniaxial compressive strength, unconfined compressive strength",
        "rucs ucs, compressive strength, ultimate stress, σc, sigma c, qu",
        pattern=r"^(?!.*\b(dyn|class|grade)).*\b(ucs|compressive strength)\b",
        limits=(0, 600),
        computed_from=("failure_load_kn",),
        by_products=_OF_A_STRENGTH_TEST,
        unsafe="low",
    ),
    "is50_mpa": Quantity(
        _NUMBER,
        _LAB,
        names="point load index, point load strength, point load, pli, plsi",
        limits=(0, 40),
        computed_from=("failure_load_kn", "is_mpa", "is50_axial_mpa", "is50_diametral_mpa"),
        unsafe="low",
    ),
    **{
        f"is50_{direction}_mpa": Quantity(
            _NUMBER,
            _LAB,
            limits=(0, 40),
            computed_from=("failure_load_kn",),
            repeats="is50_mpa",
            unsafe="low",
        )
        for direction in ("axial", "diametral")
    },
    "is_mpa": Quantity(
        _NUMBER,
        _LAB,
        names="plt is, uncorrected is",
        computed_from=("failure_load_kn",),
        unsafe="low",
    ),
    "tensile_strength_mpa": Quantity(
        _NUMBER,
        _LAB,
        names="bts, brazilian, brazilian tensile strength, σt",
        limits=(0, 100),
        computed_from=("failure_load_kn",),
        unsafe="low",
    ),
    "peak_stress_mpa": Quantity(
        _NUMBER,
        _LAB,
        pattern=rf"^({_BREAKING}) ((axial|deviator\w*|differential) )?(stress|strength)\b"
        r"|^(\w+ )?stress at (failure|peak)|^triaxial strength",
        computed_from=("failure_load_kn",),
        by_products=_OF_A_STRENGTH_TEST,
        unsafe="low",
    ),
    # Any other stress that is read off the curve of a strength test.
    "yield_stress_mpa": Quantity(
        _NUMBER,
        _LAB,
        pattern=r"\b(yield|residual|crack \w+|damage|dilat\w+) (stress|strength|point|threshold)\b"
        r"|\b(elastic|proportional) limit\b",
        by_products=("ucs_mpa", "strength_mpa", "failure_load_kn", *_OF_A_STRENGTH_TEST),
        unsafe="low",
    ),
    "strength_class": Quantity(
        _CLASS,
        _LAB,
        pattern=r"^(ucs|strength) (class|grade|category|rating|term)$",
        computed_from=("ucs_mpa",),
    ),
    "strength_mpa": Quantity(
        _NUMBER,
        _LAB,
        pattern=r"^dyn(amic)? (\w+ )*(ucs|strength)$",
        computed_from=("failure_load_kn",),
        by_products=_OF_A_STRENGTH_TEST,
        unsafe="low",
    ),
    "failure_load_kn": Quantity(
        _NUMBER,
        _LAB,
        names="load, force, applied load, pmax, fmax",
        pattern=rf"\b({_BREAKING}|crushing) (axial )?(load|force)\b|^(load|force) (at |p$|f$|max)",
        unsafe="low",
    ),
    "failure_strain": Quantity(
        _NUMBER,
        _LAB,
        pattern=rf"^({_BREAKING}) (axial )?strain\b(?! rate)|strain at (failure|peak)",
    ),
    "young_modulus_gpa": Quantity(
        _NUMBER,
        _LAB,
        names="e modulus, emod",
        record_names="e",
        limits=(0, 300),
        pattern=r"^(?!.*\bdyn).*\b(young|youngs|elastic|secant|tangent)\b.*\bmodulus\b"
        r"|^modulus( of elasticity| ratio)?$",
        unsafe="low",
    ),
    "poissons_ratio": Quantity(_NUMBER, _LAB, pattern=r"^(?!.*\bdyn).*\bpoissons?\b"),
    "bulk_density_g_cm3": Quantity(
        _NUMBER,
        _LAB,
        names="density, wet density",
        limits=_DENSITIES,
        computed_from=("specimen_mass_g",),
        by_products=("unit_weight_kn_m3",),
    ),
    "dry_density_g_cm3": Quantity(
        _NUMBER,
        _LAB,
        limits=_DENSITIES,
        computed_from=("specimen_mass_g", "bulk_density_g_cm3"),
        by_products=("unit_weight_kn_m3",),
    ),
    "unit_weight_kn_m3": Quantity(_NUMBER, _LAB, pattern=r"\bunit weight\b"),
    "specimen_mass_g": Quantity(
        _NUMBER, _LAB, pattern=r"^(calculated )?(sample |specimen |dry |wet )?(mass|weight)$"
    ),
    "porosity_pct": Quantity(
        _NUMBER,
        _LAB,
        names="total porosity, effective porosity",
        limits=_PERCENT,
        computed_from=("dry_density_g_cm3", "void_ratio"),
        unsafe="high",
    ),
    "void_ratio": Quantity(_NUMBER, _LAB, unsafe="high"),
    "water_content_pct": Quantity(
        _NUMBER,
        _LAB,
        names="moisture content, moisture cont, moisture",
        limits=(0, 300),
        computed_from=("specimen_mass_g", "dry_density_g_cm3"),
        by_products=("saturation_pct",),
        unsafe="high",
    ),
    "saturation_pct": Quantity(_NUMBER, _LAB, names="degree of saturation"),
    "vp_m_s": Quantity(
        _NUMBER, _LAB, names="p wave velocity, p velocity", limits=(100, 9000), unsafe="low"
    ),
    "vs_m_s": Quantity(
        _NUMBER, _LAB, names="s wave velocity, s velocity", limits=(10, 6000), unsafe="low"
    ),
    "schmidt_rebound": Quantity(
        _NUMBER, _LAB, pattern=r"\b(schmidt|rebound)\b", limits=_PERCENT, unsafe="low"
    ),
    "slake_durability_pct": Quantity(
        _NUMBER,
        _LAB,
        names="id1, id2, id3, id4, id5",
        pattern=r"\b(slake|durability)\b",
        limits=_PERCENT,
        unsafe="low",
    ),
    # The rig and its logs
    "hole_type": Quantity(_CLASS, _LOGS, record_names="type"),
    "bit_diameter_mm": Quantity(
        _NUMBER, _LOGS, names="hole diameter, diameter, bit size", limits=(0, 2000)
    ),
    "rod_length_m": Quantity(_REMARK, _LOGS, limits=(0, 30)),
    "penetration_rate_m_min": Quantity(
        _NUMBER,
        _LOGS,
        names="rop, rate of penetration, penetr rate, drill rate, drilling rate",
        record_names="pr, penetration",
    ),
    "percussion_pressure_bar": Quantity(
        _NUMBER,
        _LOGS,
        names="hammer pressure, perc pressure, percussive pressure, percussion",
        record_names="hp, pp",
    ),
    "feed_pressure_bar": Quantity(
        _NUMBER, _LOGS, names="feeder pressure, pulldown pressure", record_names="fp, feed"
    ),
    "damper_pressure_bar": Quantity(
        _NUMBER,
        _LOGS,
        names="damp pressure, damping pressure, dampening pressure",
        record_names="dp",
    ),
    "rotation_speed_rpm": Quantity(
        _NUMBER, _LOGS, names="rpm, rotary speed", record_names="rs, rotation"
    ),
    "rotation_pressure_bar": Quantity(
        _NUMBER, _LOGS, names="rot pressure", record_names="rp, rotation"
    ),
    "flush_flow_l_min": Quantity(
        _NUMBER, _LOGS, names="water flow, flushing flow", record_names="wf, flow"
    ),
    "flush_pressure_bar": Quantity(
        _NUMBER, _LOGS, names="flushing pressure", record_names="wp, flp, water pressure"
    ),
    "thrust_kn": Quantity(
        _NUMBER, _LOGS, names="feed force, weight on bit, wob", record_names="feed"
    ),
    "torque_n_m": Quantity(_NUMBER, _LOGS),
    # The round
    "heading": Quantity(
        _CLASS,
        _DESIGN,
        names="heading name, heading id, heading no, drive, drive name, drive id, tube,"
        " tunnel tube, adit, portal, drive no, tube no, working face, section, bench,"
        " upper bottom, top bottom, excavation stage",
    ),
    "support_class": Quantity(
        _CLASS, _DESIGN, names="support pattern, tunnel support pattern, support"
    ),
    "length_m": Quantity(
        _NUMBER,
        _DESIGN,
        names="hole length, drilled length",
        record_names="hole depth, depth",
        limits=_DEPTHS,
    ),
    "area_m2": Quantity(
        _NUMBER, _DESIGN, names="face area, cross section, section area", limits=(0, 5000)
    ),
    "advance_m": Quantity(
        _NUMBER,
        _DESIGN,
        names="progression, round length",
        record_names="pull",
        limits=(0, 100),
        unsafe="low",
        rises_with=("explosives_kg",),
    ),
    "planned_volume_m3": Quantity(
        _NUMBER,
        _DESIGN,
        names="theoretical volume, design volume",
        limits=(0, 1e7),
        pattern=r"\b(planned|theoretical|design|nominal) vol(ume)?\b",
        computed_from=("area_m2", "advance_m"),
    ),
    "burden_m": Quantity(_NUMBER, _DESIGN, beside=_OF_THE_BENCH, short_names="b", is_control=True),
    "spacing_m": Quantity(
        _NUMBER,
        _DESIGN,
        names="hole spacing",
        beside=_OF_THE_BENCH,
        short_names="s",
        is_control=True,
    ),
    "stemming_m": Quantity(
        _NUMBER,
        _DESIGN,
        names="stemming length, stemming height, stem length",
        beside=("burden_m",),
        short_names="st, t",
        is_control=True,
    ),
    "bench_height_m": Quantity(
        _NUMBER, _DESIGN, names="face height", beside=("burden_m",), short_names="h"
    ),
    # Cunningham's A, and an explosive's weight strength where ANFO's is 100.
    "rock_factor": Quantity(_NUMBER, _GROUND, names="rock factor a"),
    "explosive_strength": Quantity(
        _NUMBER, Stage.CHARGING, names="rws, relative weight strength, weight strength"
    ),
    # Known by its own name, or by that of the place where it stood, such as a house.
    "seismograph": Quantity(
        _CLASS,
        _DESIGN,
        beside=SHAKING,
        short_names=rf"(house|structure|building|residence|property|address|receptor){_NAMED},"
        rf" (monitor\w*|measur\w+|seismo\w*) (point|station|location|site|place)s?{_NAMED},"
        rf" (seismo(graph)?|geophone|monitor|sensor|point){_NAMED}",
    ),
    "scaled_distance": Quantity(
        _NUMBER,
        pattern=r"\bscaled? dist(ance)?\b|^(sd|ds) (m (sqrt )?kg|ft (sqrt )?lbs?)$",
        computed_from=("blast_distance_m", "charge_per_delay_kg"),
        beside=SHAKING,
        short_names=r"(sr|cr|s|c)?sd|ds|[dr] (sqrt )?[qw]( [\d ]+)?",
    ),
    # From the blast to the seismograph.
    "blast_distance_m": Quantity(
        _NUMBER,
        units=(None, "m", "km", "ft", "yd"),
        beside=_OF_A_SEISMOGRAPH,
        short_names=r"distance|dist|dis, (radial|slant|3d) dist\w*,"
        r" (?!.*\b(scaled?|vertical|holes?|rows?)\b).*\bdist(ance)?\b.*, range|di|r, d",
    ),
    "charge_per_delay_kg": Quantity(
        _NUMBER,
        Stage.CHARGING,
        "mic, mcpd, maximum instantaneous charge, max instantaneous charge, max charge per delay,"
        " maximum charge per delay, charge weight per delay, mic per delay",
        pattern=r"\b(mcpd|mic|(inst\w*|cooperating) charge)\b(?! (peak|l|pspl|.*freq))"
        r"|(^|\b(charges?|explosives?|weight|wt|mass|kg|lbs?|pounds|max\w*|[qw]) (.* )?)"
        r"per (ms )?delay\b|\b(charges?|explosives?|weight|wt|kg|lbs?) (ms )?delay( max\w*)?$"
        r"|^(max\w* )?delay (max\w* )?(charge|weight)\b",
        limits=(0, 1e6),
        unsafe="high",
        beside=DISTANCES,
        short_names=r"cpd|mcd|[qw] ?(max|d)|max\w* (charge|explosives?)( weight| mass)?|mc,"
        " charge( weight| mass| wt)?, [qw]",
        is_control=True,
    ),
    "charge_per_hole_kg": Quantity(
        _NUMBER,
        Stage.CHARGING,
        pattern=r"\b(charge|explosives?) (weight |mass )?(per )?(blast ?)?hole$|^per hole$"
        r"|^hole charge$",
        unsafe="high",
        is_control=True,
    ),
    "explosives_kg": Quantity(
        _NUMBER,
        Stage.CHARGING,
        limits=(0, 1e7),
        computed_from=("charge_item",),
        names="explosive, total explosives, charge, total charge, charge weight",
        unsafe="high",
        is_control=True,
    ),
    "powder_factor_kg_m3": Quantity(
        _NUMBER,
        Stage.CHARGING,
        names="specific charge, kg/m3",
        limits=(0, 50),
        # In tonnes for each kilogram, a larger one is less explosive.
        pattern=r"\b((powder|charge) factor|specific charge)\b(?!.* (m|t\w*|yd) (kg|lbs?)$)",
        computed_from=("explosives_kg", "charge_item", "excavated_volume_m3", "planned_volume_m3"),
        unsafe="high",
        beside=(*_OF_THE_BENCH, "overbreak_m3", "overbreak_extent", "pull_m", "explosives_kg"),
        short_names=r"p ?f( (kg|lbs?) t\w*)?",
        is_control=True,
    ),
    # One explosive among several, or a count of what is loaded with it.
    "charge_item": Quantity(
        _NUMBER,
        Stage.CHARGING,
        pattern=r"\b(explosives?|charge|anfo|emulsion|dynamite|watergel"
        r"|slurry|cartridges?|boosters?|primers?|detonators?|dets?|nonel|pyro|pieces?|pcs"
        r"|powder factor)\b",
        is_control=True,
    ),
    "excavated_volume_m3": Quantity(
        _NUMBER,
        Stage.BLAST,
        names="excavation volume, actual volume",
        limits=(0, 1e7),
        pattern=r"\b(excavated|actual|scanned|surveyed|blasted|mucked|as built) vol(ume)?\b",
        computed_from=("planned_volume_m3",),
        unsafe="high",
    ),
    # The advance that a round achieved, or its share of what was drilled.
    "pull_m": Quantity(
        _NUMBER,
        Stage.BLAST,
        names="pull length, achieved advance, actual advance, advance achieved, achieved pull",
        pattern=r"^(blast |round )?pull( efficiency| ratio| achieved)?$",
        units=(None, "m", "cm", "mm", "ft", "%"),
        limits=(0, 100),
        unsafe="low",
        rises_with=_CHARGES,
    ),
    "overbreak_m3": Quantity(
        _NUMBER,
        Stage.BLAST,
        names="overbreak volume",
        computed_from=("excavated_volume_m3", "planned_volume_m3"),
        unsafe="high",
        rises_with=_CHARGES,
    ),
    # The same in any other measure, such as a depth or a share.
    "overbreak_extent": Quantity(
        _NUMBER,
        Stage.BLAST,
        pattern=r"\bover ?break\b",
        computed_from=("excavated_volume_m3", "planned_volume_m3"),
        unsafe="high",
        rises_with=_CHARGES,
    ),
    "underbreak": Quantity(
        _NUMBER,
        Stage.BLAST,
        pattern=r"\bunder ?break\b",
        computed_from=("excavated_volume_m3", "planned_volume_m3"),
        unsafe="high",
    ),
    # A particle velocity: the peak of one component, of all three, or their vector sum.
    "vibration": Quantity(
        _NUMBER,
        Stage.BLAST,
        "ppv, peak particle velocity",
        pattern=rf"{_NO_PEAK}.*\b(vibrations?|ppv\w*|pvs|pcpv|particle velocity|vector sum"
        rf"|({_AXIS}|long) peak)\b",
        units=(None, "mm/s", "cm/s", "in/s", "m/s", "um/s"),
        unsafe="high",
        beside=_OF_A_SEISMOGRAPH,
        short_names=rf"(peak )?({_AXIS}|long|resultant|v ?[lvtrxyz]|v ?max)( peak)?( velocity)?",
        telling_units=("mm/s", "cm/s", "in/s"),
        rises_with=("charge_per_delay_kg",),
        falls_with=DISTANCES,
    ),
    "air_overpressure": Quantity(
        _NUMBER,
        Stage.BLAST,
        "aop, air blast, overpressure",
        pattern=rf"{_NO_PEAK}.*\b(air ?blast|over ?pressure|ao ?p|pspl|mic (peak|l))\b",
        units=(None, "dB", "Pa", "hPa", "kPa", "mbar", "bar", "psi"),
        unsafe="high",
        beside=_OF_A_SEISMOGRAPH,
        short_names=r"(peak )?(air|noise|sound|acoustic|microphone|spl|db ?l?)( level| pressure)*",
        telling_units=("dB", "Pa"),
        rises_with=("charge_per_delay_kg",),
        falls_with=DISTANCES,
    ),
    "fragment_size": Quantity(
        _NUMBER,
        Stage.BLAST,
        names="x50, x80, p80",
        pattern=r"\bfragment\w* size\b|^(mean |median |average |rock )?fragmentation$",
        units=(None, "m", "cm", "mm", "ft", "in"),
        unsafe="high",
        beside=("fragment_size", "burden_m", "powder_factor_kg_m3"),
        short_names=r"[xpdkf] ?[1-9][05]|x ?(m|c|max|mean)|mfs|(mean|median) (particle )?size",
        falls_with=("powder_factor_kg_m3",),
    ),
    "blast_result": Quantity(
        _NUMBER,
        Stage.BLAST,
        pattern=r"\b(fragmentation|fly ?rock|back ?break|vibration|ppv|air ?blast|overpressure"
        r"|aop)\b",
        unsafe="high",
        beside=SHAKING,
        short_names=r"(?!.*\b(joint|fracture)).*\b(freq\w*|zc|fft|accel\w*|ppa|displacement|ppd"
        r"|trigger\w*|complaints?|complian\w+|exceed\w*|damage|of (the )?limit)\b.*"
        "|f|duration|result|pass fail",
        telling_units=("Hz",),
    ),
    "half_casts": Quantity(_NUMBER, Stage.BLAST, pattern=r"\bhalf casts?\b", unsafe="low"),
}
