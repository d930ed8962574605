"""DIGGS XML: each `MeasurementWhileDrilling` is a log of the `Borehole` that it points to."""

import math
import re
from typing import Any

import numpy as np

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock
from rockcore.read.formats import logs, xml
from rockcore.read.formats.logs import Channel, Contents, Log

_KNOWN = {
    "measured_depth": logs.DEPTH,
    "depth": logs.DEPTH,
    "penetration_rate": logs.RATE,
    "hammering_pressure": logs.PERCUSSION,
    "crowd_downward_thrust": logs.THRUST,
    "torque": logs.TORQUE,
    "hydraulic_crowd_pressure": logs.FEED,
    "crowd_pressure": logs.FEED,
    "hydraulic_torque_pressure": logs.ROTATION,
    "rotation_tool": logs.SPEED,
    "rotation_shaft": logs.SPEED,
    "fluid_injection_pressure": logs.FLUSH,
    "fluid_injection_volume_rate": logs.FLOW,
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}


def recognises(head: str) -> bool:
    """Return whether a file's root element is Diggs."""
    return xml.root_name(head) == "Diggs"


def read(content: bytes) -> Contents:
    """Return a log for each MeasurementWhileDrilling."""
    root, found = xml.parse(content), Contents()
    features = {
        f"#{_attribute(element, 'id')}": element
        for element in root.iter("{*}Borehole", "{*}Project")
    }
    for measurement in root.iter("{*}MeasurementWhileDrilling"):
        borehole, project = (
            features.get(_attribute(xml.first(measurement, name), "href"))
            for name in ("samplingFeatureRef", "projectRef")
        )
        if borehole is None:
            raise BadInput(f"the log at line {measurement.sourceline} points to no Borehole.")
        hole = {"site": _name(project), schema.LINE: borehole.sourceline, **_hole(borehole)}
        found.logs.append(_log(measurement, hole, found))
    return found


def _attribute(element: xml.Element | None, name: str) -> str:
    attributes = [] if element is None else element.items()
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), "")


def _name(element: xml.Element | None) -> str | None:
    return None if element is None else element.findtext("{*}name", "").strip() or None


def _hole(borehole: xml.Element) -> dict[str, Any]:
    hole = {
        "hole": _name(borehole),
        "rig": _name(xml.first(borehole, "DrillRig")),
        "bit_diameter_mm": xml.measure(borehole, "toolOuterDiameter", "uom", "mm"),
    }
    # Only a grid in metres with named axes is a site position; degrees are not.
    for point in borehole.iterfind("{*}referencePoint//{*}pos"):
        labels = {**point.getparent().attrib, **point.attrib}
        axis_names = labels.get("axisLabels", "").lower().split()
        coordinates = dict(zip(axis_names, xml.text_of(point).split(), strict=False))
        if set(labels.get("uomLabels", "").split()) == {"m"}:
            axes = (("easting", "e"), ("northing", "n"), ("height", "elevation", "h"))
            for column, names in zip(logs.COLLAR, axes, strict=True):
                text = next((coordinates[name] for name in names if name in coordinates), None)
                hole[column] = logs.header_number("referencePoint", text)
    return hole


def _code(column: xml.Element) -> str:
    """Return what a Property measures: the fragment of its codeSpace, or else its text."""
    texts = xml.child_texts(column)
    text = texts.get("propertyClass") or texts.get("propertyName", "")
    fragment = _attribute(xml.first(column, "propertyClass"), "codeSpace").partition("#")[2]
    spelled = "_".join(text.casefold().split())
    return next((code for code in (fragment, spelled) if code in _KNOWN), fragment or text)


def _log(measurement: xml.Element, hole: dict[str, Any], found: Contents) -> Log:
    table, properties = xml.first(measurement, "dataValues"), list(measurement.iter("{*}Property"))
    by_index = {
        element.get("index"): xml.child_texts(element) | {"code": _code(element)}
        for element in properties
    }
    columns = [by_index.get(str(index + 1), {}) for index in range(len(properties))]
    if table is None or not all(columns) or len(table.get("cs", ",")) != 1:
        raise BadInput(
            f"the log at line {measurement.sourceline} needs dataValues, and a Property for each "
            "index from 1."
        )
    channels = logs.name_channels(
        [(column["code"], column.get("uom", "")) for column in columns], _KNOWN
    )
    between = table.get("ts", " ").strip()
    numbered = [
        (line, row)
        for line, text in enumerate((table.text or "").split("\n"), start=table.sourceline)
        for row in re.split(re.escape(between) or r"\s+", text)
        if row.strip()
    ]
    # Rows are numbered by their place while they are read, since times are listed apart.
    read = Contents()
    values, kept = logs.read_rows(
        read, channels, [row for _, row in numbered], range(len(numbered)), table.get("cs", ",")
    )
    for column, described in zip(values.T, columns, strict=True):
        column[column == logs.header_number("nullValue", described.get("nullValue"))] = np.nan
    places = np.array(kept, dtype=int)
    lost = np.isnan(values[:, logs.place_of(channels, logs.DEPTH)])
    read.rejected += [(place, "no depth", numbered[place][1]) for place in places[lost]]
    found.rejected += [(numbered[at][0], why, text) for at, why, text in sorted(read.rejected)]
    values, places = values[~lost], places[~lost]
    values = np.column_stack([values, _times(measurement, len(numbered), found)[places]])
    channels, events = (*channels, Channel(logs.TIME)), {}
    if (new_rod := logs.place_of(channels, "event_new_rod")) is not None:
        events = dict.fromkeys(np.flatnonzero(values[:, new_rod] == 1).tolist(), logs.ROD_CHANGE)
        values = np.delete(values, new_rod, axis=1)
        channels = channels[:new_rod] + channels[new_rod + 1 :]
    return Log(hole, channels, values, [numbered[place][0] for place in places], events)


def _times(measurement: xml.Element, rows: int, found: Contents) -> np.ndarray:
    stamps, intervals = (
        xml.first(measurement, name) for name in ("timePositionList", "timeIntervalList")
    )
    try:
        if stamps is not None:
            times = [clock.moment(stamp) for stamp in xml.text_of(stamps).split()]
        elif intervals is not None:
            unit = _SECONDS[intervals.getparent().get("unit", "second")]
            times = [logs.number(interval) * unit for interval in xml.text_of(intervals).split()]
            if any(abs(time_s) > clock.LONGEST_LOG_S for time_s in times):
                raise ValueError("it spans decades")
            found.notes.append("It gives no start date, so its times count from 1970-01-01.")
        else:
            times = [math.nan] * rows
    except (KeyError, ValueError) as error:
        raise BadInput(f"its list of times cannot be read ({error!s:.80}).") from None
    if len(times) != rows:
        raise BadInput(f"it lists {len(times):,} times for {rows:,} rows. Export it again.")
    return np.array(times, dtype=float)
