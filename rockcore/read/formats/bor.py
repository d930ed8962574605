"""LIM `.bor` logs: a zip of `description.xml` and a netCDF-3 file."""

import io
import math

import numpy as np
import pyarrow as pa

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock, zips
from rockcore.read.formats import logs, xml
from rockcore.read.formats.logs import Contents, Log

# By variable name, since labels are translated. HP is holdback here, not the hammer.
_KNOWN = {
    "time": logs.TIME,
    "depth": logs.DEPTH,
    "as": logs.RATE,
    "sp": logs.PERCUSSION,
    "tp": logs.FEED,
    "tpaf": logs.THRUST,
    "tq": logs.ROTATION,
    "tqat": logs.TORQUE,
    "rsp": logs.SPEED,
    "ip": logs.FLUSH,
    "if": logs.FLOW,
}
_MEMBERS = ("description.xml", "data.nc")


def recognises(head: str) -> bool:
    """Return whether a file is a zip with the members of a LIM log."""
    return head.startswith("PK\x03\x04") and any(name in head for name in _MEMBERS)


def read(content: bytes) -> Contents:
    """Return the file's one log."""
    archive, found = zips.open_zip(content), Contents()
    if missing := set(_MEMBERS) - set(archive.namelist()):
        raise BadInput(f"it has no {min(missing)}. Copy it from the logger again.")
    description, data = (
        zips.unpack(archive, archive.getinfo(name), logs.MAX_LOG_BYTES) for name in _MEMBERS
    )
    root = xml.parse(description)
    fields = xml.child_texts(root)
    started = clock.header_moment("creation", fields.get("creation"), found.notes)
    hole = {
        "site": fields.get("project_ref"),
        "hole": fields.get("borehole_ref"),
        "rig": xml.text_of(xml.first(root, "machine_ref")) or None,
        "started": started,
        "bit_diameter_mm": xml.measure(root, "tool_diameter", "unit", "mm"),
        "rod_length_m": xml.measure(root, "rod_length", "unit", "m"),
        schema.LINE: 1,
    }
    variables = _variables(data)
    new_rod = variables.pop("EVR", ("", np.zeros(0)))[1]
    channels = logs.name_channels(
        [({"HP": "holdback"}.get(name, name), unit) for name, (unit, _) in variables.items()],
        _KNOWN,
    )
    values = np.column_stack([column for _, column in variables.values()])
    if (place := logs.place_of(channels, logs.TIME)) is not None:
        values[np.abs(values[:, place]) > clock.LONGEST_LOG_S, place] = np.inf
        values[:, place] += 0 if math.isnan(started) else started
    # The file has no lines, so a sample's number stands in.
    lines = np.arange(1, len(values) + 1)
    bad = np.isinf(values).any(axis=1) | np.isnan(values[:, logs.place_of(channels, logs.DEPTH)])
    for line, row in zip(lines[bad].tolist(), values[bad], strict=True):
        found.rejected.append((line, "no depth, or an infinite value", " ".join(map(str, row))))
    marked = np.isin(lines[~bad], np.flatnonzero(new_rod == 1) + 1)
    events = dict.fromkeys(np.flatnonzero(marked).tolist(), logs.ROD_CHANGE)
    found.logs.append(Log(hole, channels, values[~bad], lines[~bad].tolist(), events))
    return found


def _variables(data: bytes) -> dict[str, tuple[str, np.ndarray]]:
    """Return the unit and values of each numeric series."""
    from scipy.io import netcdf_file  # slow to import

    try:
        with np.errstate(over="raise"), netcdf_file(io.BytesIO(data)) as file:
            variables = {
                name: (
                    getattr(variable, "unit", b"").decode().replace("gallon", "gal"),
                    _as_written(variable.data),
                )
                for name, variable in file.variables.items()
                if variable.data.ndim == 1 and variable.data.dtype.kind in "fi"
            }
        if len({len(values) for _, values in variables.values()}) > 1:
            raise ValueError("its series differ in length")
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"its data.nc is cut short or damaged ({error!s:.80}).") from None
    return variables


def _as_written(values: np.ndarray) -> np.ndarray:
    """Widen through the shortest decimal, so that a single-precision 7.71 stays 7.71."""
    native = pa.array(values.astype(values.dtype.newbyteorder("=")))
    return native.cast("string").cast("float64").to_numpy()
