"""A simulated round as the files that a rig and its planning software would write."""

import zlib
from collections.abc import Iterator
from xml.sax.saxutils import escape

import numpy as np

from rockcore.simulate.rounds import BIT_MM, PORTAL, Round

_NOTICE = "Simulated by rockcore: not measured in any rock"
_PARAMETERS = (
    ("LT", "LengthTag", "m"),
    ("PR", "PenetrRate", "m/min"),
    ("PP", "PercPressure", "Bar"),
    ("FP", "FeedPressure", "Bar"),
    ("DP", "DampPressure", "Bar"),
    ("RS", "RotSpeed", "r/min"),
    ("RP", "RotPressure", "Bar"),
    ("FLF", "FlushFlow", "l/min"),
    ("FLP", "FlushPressure", "Bar"),
)
_DECLARED = "".join(
    f'<Parameter Unit="{unit}" Full="{full}">{short}</Parameter>\n'
    for short, full, unit in _PARAMETERS
)
_SAMPLE = (
    "<Sample>\n<TiStamp>%s</TiStamp>\n<Val>" + "%.3f " * len(_PARAMETERS) + "</Val>\n</Sample>\n"
)
_COLUMN_NAMES = (
    "HD mm\tPR dm/min\tHP bar\tFP bar\tDP bar\tRS r/min\tRP bar\tWF l/min\tWP bar\tTime\n"
)
_ROW = "%.0f\t" + "%.2f\t" * 8 + "%s\n"

Files = Iterator[tuple[str, bytes]]


def _samples(round_: Round) -> Iterator[tuple[int, list[tuple[str, list[float]]]]]:
    """Yield each hole's row number, and its samples' times and values, depth first."""
    values = np.dstack([round_.depth_m, round_.readings]).tolist()
    for hole, stamps in enumerate(np.datetime_as_string(round_.time).tolist()):
        yield hole, list(zip(stamps, values[hole], strict=True))


def boomer_files(round_: Round, site: str) -> Files:
    """Yield the name and content of each hole's text log, which has a collar and no toe."""
    for hole, samples in _samples(round_):
        across, _, up = round_.drilled[hole, 0] * 1000
        fields = {
            "Site": site,
            "Round": round_.name,
            "Hole number": hole + 1,
            "Hole type": round_.hole_type[hole],
            "Date and time at rockcontact": f"{round_.started[hole].item():%Y/%m/%d %H:%M:%S}",
            "Boom": round_.boom[hole],
            "Section number * 1000": round(round_.chainage_m * 1000),
            "x\ty\tz\tmm": f"{across:.0f}\t{up:.0f}\t0",
            "Rig serial number": round_.rig,
        }
        header = "".join(f"{label}\n{value}\n" for label, value in fields.items())
        rows = "".join(
            _ROW % (1000 * depth_m, 10 * rate, *others, stamp[-8:])
            for stamp, (depth_m, rate, *others) in samples
        )
        log = f"{_NOTICE}\n{header}{_COLUMN_NAMES}{rows}"
        yield f"{round_.name}-H{hole + 1:03d}.MWD", log.encode()


def iredes_files(round_: Round, site: str) -> Files:
    """Yield the names and contents of the plan, each hole's log, and the as-drilled report."""
    name, project = round_.name, _tag("IR:Project", escape(site))
    equipment = _tag("IR:EquipmentInfo", _tag("IR:EqpSerNo", round_.rig))
    by_rig = _tag("IR:GenHead", equipment) + _tag("IR:PlanIdRef", name) + project
    outcomes = ""
    for hole, samples in _samples(round_):
        started, boom = round_.started[hole], _tag("BoomId", round_.boom[hole])
        rows = "".join(_SAMPLE % (stamp, *values) for stamp, values in samples)
        log = (
            f"{by_rig}{_tag('IR:StartLogTime', started)}{_tag('MWDholeId', hole + 1)}{boom}"
            f"<CompactMWDdata>\n{_tag('MWDparams', _DECLARED)}{rows}</CompactMWDdata>\n"
        )
        yield f"MW-{name}-H{hole + 1:03d}.xml", _document("DRMWD", log)
        outcomes += _tag(
            "HoleQualityData",
            _hole(round_, hole, round_.drilled)
            + f"{_tag('StartHoleTime', started)}{boom}{_tag('Hstatus', 'Success')}"
            + _tag("DrilledInRock", f"{round_.depth_m.max():.3f}"),
        )
    report = _tag("PositionQuality", _coordinates(round_)) + _tag("DrillQuality", outcomes)
    yield f"DQ-{name}.xml", _document("DRPQual", by_rig + report)
    holes = "".join(_hole(round_, hole, round_.planned) for hole in range(len(round_.planned)))
    plan = _tag("DrillPosPlan", _tag("PositionData", _coordinates(round_))) + _tag(
        "DrillPlan", holes
    )
    yield f"DP-{name}.xml", _document("DRPPlan", _tag("IR:PlanId", name) + project + plan)


def _tag(name: str, content: object) -> str:
    return f"<{name}>{content}</{name}>\n"


def _coordinates(round_: Round) -> str:
    """The matrix from the tunnel's axes to the site's, in which IREDES has x north."""
    columns = "".join(
        f"<IR:Col><IR:x>{north:.9f}</IR:x><IR:y>{east:.9f}</IR:y><IR:z>{up:.9f}</IR:z>"
        f"<IR:w>{w}</IR:w></IR:Col>\n"
        for (east, north, up), w in zip([*round_.axes, PORTAL], (0, 0, 0, 1), strict=True)
    )
    return _tag("Coordsystem", _tag("IR:TMatrix", columns) + _tag("IR:CsysType", "L"))


def _hole(round_: Round, hole: int, ends: np.ndarray) -> str:
    collar, toe = (
        f"<IR:PointX>{x:.3f}</IR:PointX><IR:PointY>{y:.3f}</IR:PointY><IR:PointZ>{z:.3f}</IR:PointZ>"
        for x, y, z in ends[hole].tolist()
    )
    return _tag(
        "Hole",
        f"{_tag('HoleId', hole + 1)}{_tag('StartPoint', collar)}{_tag('EndPoint', toe)}"
        f"{_tag('TypeOfHole', round_.hole_type[hole])}{_tag('DrillBitDia', BIT_MM)}",
    )


def _document(root: str, body: str) -> bytes:
    """The checksum is the CRC32 of the whole file with a zero in its place."""
    head = (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- {_NOTICE} -->\n'
        f'<{root} xmlns="http://www.iredes.org/xml/DrillRig" xmlns:IR="http://www.iredes.org/xml" '
        f'IRVersion="V 1.2">\n{body}<IR:GenTrailer><IR:ChkSum>'
    )
    tail = f"</IR:ChkSum></IR:GenTrailer>\n</{root}>\n"
    before, after = (part.replace("\n", "\r\n").encode() for part in (head, tail))
    return b"%s%08X%s" % (before, zlib.crc32(before + b"0" + after), after)
