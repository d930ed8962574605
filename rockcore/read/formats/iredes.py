"""IREDES XML: a hole's log (DRMWD), a round as drilled (DRPQual) and its plan (DRPPlan).

All three name the round by the plan's id, and the site by `Project` or `WorkArea`.
"""

import math
import re
import zlib
from typing import Any

import numpy as np

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock
from rockcore.read.formats import logs, xml
from rockcore.read.formats.logs import Contents, Log

_NAMES = {
    logs.TIME: ("tistamp",),
    logs.DEPTH: ("lengthtag", "lt"),
    logs.RATE: ("penetrrate", "pr"),
    logs.PERCUSSION: ("percpressure", "pp"),
    logs.FEED: ("feedpressure", "fp"),
    logs.DAMPER: ("damppressure", "dp"),
    logs.SPEED: ("rotspeed", "rotationspeed", "rs"),
    logs.ROTATION: ("rotpressure", "rp"),
    logs.FLOW: ("flushflow", "waterflow", "flf", "wf"),
    logs.FLUSH: ("flushpressure", "flp"),
}
_KNOWN = {label: name for name, labels in _NAMES.items() for label in labels}
# What planning software writes where nobody chose a site or a type.
_PLACEHOLDERS = {"Inbox(Site)", "Undefined"}
_CHECKSUM = re.compile(rb"ChkSum>([0-9A-Fa-f]{1,8})<")


def recognises(head: str) -> bool:
    """Return whether a file is a log, a quality report or a drill plan."""
    return xml.root_name(head) in ("DRMWD", "DRPQual", "DRPPlan")


def read(content: bytes) -> Contents:
    """Return a log's samples, or the holes of a report or plan."""
    root, found = xml.parse(content), Contents()
    fields = xml.child_texts(root)
    shared = {
        "site": _chosen(fields.get("Project")) or _chosen(fields.get("WorkArea")),
        "round": fields.get("PlanIdRef") or fields.get("PlanId") or fields.get("PlanNameRef"),
        "rig": xml.text_of(xml.first(root, "EqpSerNo")) or None,
    }
    if root.tag.endswith("DRMWD"):
        _read_log(root, fields, shared, found)
    else:
        _read_holes(root, shared, found)
    # Plans come from office software, which follows another rule.
    if not root.tag.endswith("DRPPlan") and _checksum_differs(content):
        found.notes.append("Its checksum does not match: it was changed after the rig wrote it.")
    return found


def _chosen(text: str | None) -> str | None:
    return text if text and text not in _PLACEHOLDERS else None


def _checksum_differs(content: bytes) -> bool:
    match = _CHECKSUM.search(content, max(len(content) - 300, 0))
    if not match or not (stated := int(match[1], 16)):
        return False
    summed = content[: match.start(1)] + b"0" + content[match.end(1) :]
    return stated != zlib.crc32(summed) and stated != zlib.crc32(summed.replace(b"\n", b"\r\n"))


def _read_log(
    root: xml.Element, fields: dict[str, str], shared: dict[str, Any], found: Contents
) -> None:
    if not fields.get("MWDholeId"):
        raise BadInput("it has no MWDholeId, so its hole is unknown.")
    declared, rows, lines = [("TiStamp", "")], [], []
    stamp = ""
    for element in root.iter("{*}Parameter", "{*}TiStamp", "{*}Val"):
        text, ending = element.text or "", element.tag[-1]
        if ending == "l":
            rows.append(f"{stamp or '-'} {text}")
            lines.append(element.sourceline)
            stamp = ""
        elif ending == "p":
            stamp = text.strip().replace(" ", "T")
        else:
            full, short = element.get("Full", ""), text.strip()
            label = short if short.lower() in _KNOWN and full.lower() not in _KNOWN else full
            declared.append((label or short, element.get("Unit", "")))
    channels = logs.name_channels(declared, _KNOWN)
    values, kept = logs.read_rows(found, channels, rows, lines, None, clock.moment)
    hole = {
        **shared,
        "hole": fields["MWDholeId"],
        "boom": fields.get("BoomId") or None,
        "started": clock.header_moment("StartLogTime", fields.get("StartLogTime"), found.notes),
        schema.LINE: root.sourceline,
    }
    found.logs.append(Log(hole, channels, values, kept))


def _to_site(root: xml.Element) -> np.ndarray:
    """The 4 × 3 matrix that takes a local (X, Y, Z, 1) to east, north and up."""
    matrix = xml.first(root, "TMatrix")
    columns = np.eye(4, 3)
    if matrix is not None and len(matrix):
        texts = [xml.child_texts(column).get(axis) for column in matrix for axis in "xyz"]
        columns = np.reshape([logs.header_number("TMatrix", text) for text in texts], (-1, 3))
        if len(columns) != 4 or np.isnan(columns).any():
            raise BadInput(f"its TMatrix at line {matrix.sourceline} lacks a column or a value.")
    return columns[:, [1, 0, 2]]  # IREDES has x north


def _point(hole: xml.Element, name: str, to_site: np.ndarray) -> list[float]:
    element = xml.first(hole, name)
    coordinates = {} if element is None else xml.child_texts(element)
    local = [logs.header_number(name, coordinates.get(f"Point{axis}")) for axis in "XYZ"]
    return (np.array([*local, 1.0]) @ to_site).tolist()


def _read_holes(root: xml.Element, shared: dict[str, Any], found: Contents) -> None:
    drilled, to_site = root.tag.endswith("DRPQual"), _to_site(root)
    outcomes = {element: xml.child_texts(element) for element in root.iter("{*}HoleQualityData")}
    for hole in root.iter("{*}Hole"):
        fields, outcome = xml.child_texts(hole), outcomes.get(hole.getparent(), {})
        try:
            if not (name := fields.get("HoleId") or fields.get("HoleName")):
                raise BadInput("no HoleId")
            collar, toe = _point(hole, "StartPoint", to_site), _point(hole, "EndPoint", to_site)
            in_rock = logs.header_number("DrilledInRock", outcome.get("DrilledInRock"))
            bit_mm = logs.header_number("DrillBitDia", fields.get("DrillBitDia"))
        except BadInput as error:
            text = " ".join("".join(hole.itertext()).split())
            found.rejected.append((hole.sourceline, str(error).rstrip("."), text))
            continue
        # A failed hole keeps the toe it was aimed at, so its points overstate its length.
        if math.isnan(in_rock) and outcome.get("Hstatus") != "Fail":
            in_rock = math.dist(collar, toe)
        started = outcome.get("StartHoleTime")
        found.holes.append(
            {
                **shared,
                "hole": name,
                "source": "as_drilled" if drilled else "plan",
                "boom": outcome.get("BoomId") or None,
                "hole_type": _chosen(fields.get("TypeOfHole")),
                "status": outcome.get("Hstatus") or None,
                "started": clock.header_moment("StartHoleTime", started, found.notes),
                "length_m": in_rock,
                "bit_diameter_mm": bit_mm or math.nan,
                **dict(zip(logs.COLLAR + logs.TOE, collar + toe, strict=True)),
                schema.LINE: hole.sourceline,
            }
        )
