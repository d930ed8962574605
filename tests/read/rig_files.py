"""Small made-up files in each format, and a way to read them."""

import io
import zipfile

import numpy as np
from scipy.io import netcdf_file

from rockcore.read.files import read_files

ROWS = ("0.10 1.5 150 40", "0.20 1.7 155 41", "0.30 1.6 160 42")
PARAMETERS = (
    ("LT", "LengthTag", "m"),
    ("PR", "PenetrRate", "m/min"),
    ("PP", "PercPressure", "Bar"),
    ("FP", "FeedPressure", "Bar"),
)
BOOMER_HEADER = "HD mm\tPR dm/min\tHP bar\tFP bar\tTime"
BOOMER_ROWS = ("100\t15\t150\t40\t07:41:08", "200\t17\t155\t41\t07:41:12")


def read_one(content, name="log", **options):
    """The records of a file that must not be refused, and its report."""
    reading = read_files([(name, content)], **options)
    assert reading.files[0].refused == ""
    return reading.records, reading.files[0]


def refusal(content, name="log"):
    reading = read_files([(name, content)])
    assert not reading.records and not reading.plain
    assert reading.files[0].refused.startswith(name)
    return reading.files[0].refused


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def iredes(root, body):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns:IR="http://www.iredes.org/xml" '
        'xmlns="http://www.iredes.org/xml/DrillRig">\n'
        f"<IR:GenHead><IR:EqpSerNo>77</IR:EqpSerNo></IR:GenHead>\n{body}\n</{root}>\n"
    ).encode()


def iredes_log(rows=ROWS, parameters=PARAMETERS, hole="U2", plan="R1", day="2025-05-06"):
    declared = "".join(
        f'<Parameter Unit="{unit}" Full="{full}">{short}</Parameter>'
        for short, full, unit in parameters
    )
    samples = "".join(
        f"\n<Sample><TiStamp>{day}T08:00:{second:02}</TiStamp><Val>{row}</Val></Sample>"
        for second, row in enumerate(rows)
    )
    return iredes(
        "DRMWD",
        f"<IR:PlanIdRef>{plan}</IR:PlanIdRef><MWDholeId>{hole}</MWDholeId>"
        f"<CompactMWDdata><MWDparams>{declared}</MWDparams>{samples}</CompactMWDdata>",
    )


def iredes_hole(name="U2", start=(1, 0, 0), end=(1, 4, 3)):
    points = "".join(
        f"<{tag}><IR:PointX>{x}</IR:PointX><IR:PointY>{y}</IR:PointY><IR:PointZ>{z}</IR:PointZ></{tag}>"
        for tag, (x, y, z) in (("StartPoint", start), ("EndPoint", end))
    )
    return f"<Hole><HoleId>{name}</HoleId>{points}<DrillBitDia>0</DrillBitDia></Hole>"


def iredes_report(outcome="<Hstatus>Fail</Hstatus><DrilledInRock>0.6</DrilledInRock>"):
    # Local X points east and local Y south; the origin is at 5000 north, 300 east.
    matrix = "".join(
        f"<IR:Col><IR:x>{x}</IR:x><IR:y>{y}</IR:y><IR:z>{z}</IR:z></IR:Col>"
        for x, y, z in ((0, 1, 0), (-1, 0, 0), (0, 0, 1), (5000, 300, 20))
    )
    return iredes(
        "DRPQual",
        f"<IR:PlanIdRef>R1</IR:PlanIdRef><PositionQuality><IR:TMatrix>{matrix}</IR:TMatrix>"
        f"<PlanIdRef/></PositionQuality><HoleQualityData>{iredes_hole()}{outcome}</HoleQualityData>",
    )


def boomer(rows=BOOMER_ROWS, header=BOOMER_HEADER, **changed):
    fields = {
        "Hole number": "12",
        "Hole type": "4",
        "Date and time at rockcontact": changed.get("started", "2024/03/18 07:41:05"),
        "Boom": "2",
        "Section number * 1000": changed.get("section", "559_500"),
        "x\ty\tz\tmm": "-2150\t3400\t0",
        "Lookout\tLookoutdirection(Degrees*10)\tsample interval(cm)": "30\t900\t10",
        "Rig serial number": "8999",
    }
    above = [f"{label}\n{value}" for label, value in fields.items() if value]
    return "\n".join([*above, header, *rows, ""]).encode()


def bor(cut=None, more=()):
    buffer = io.BytesIO()
    with netcdf_file(buffer, "w") as file:
        file.createDimension("time", 3)
        for name, unit, values in (
            ("time", "s", [0, 2.5, 60]),
            ("DEPTH", "ft", [1, np.nan, 2.1]),
            ("AS", "m/h", [30, 60, 90]),
            ("HP", "bar", [5, 6, 7]),
            ("EVR", "", [0, 0, 1]),
            *more,
        ):
            variable = file.createVariable(name, "f", ("time",))
            variable[:] = values
            if unit:
                variable.unit = unit
        file.flush()
        data = buffer.getvalue()
    description = (
        '<description xmlns="http://www.lim.eu/description"><borehole_ref>BH9</borehole_ref>'
        "<creation>2024-07-18T14:30:00+02:00</creation>"
        '<drilling><rod_length unit="ft">5</rod_length></drilling></description>'
    )
    return zipped({"description.xml": description, "data.nc": data[:cut]}, zipfile.ZIP_STORED)


def guh(day="03.11.2023"):
    return (
        "[HEADER]\nBoreholeID=B-7\nJobName=quay\nOffsetDepth(ft)0.000\n\n[PARAMETER]\n"
        "Datum;Depth;RateOfPenetration;RotationShaft;Fow\n-;m;cm/min;rpm;l/min\n\n[DATA]\n"
        f"{day} 12:30:56;0.00;0;0;3\n{day} 12:30:57;-0.03;5;511;4\n"
    ).encode()


def diggs(rows="0.5,60,FALSE\n1.0,9999,TRUE", times="2024-01-02T10:00:00Z 2024-01-02T10:00:09Z"):
    properties = "".join(
        f'<Property index="{index}"><propertyClass>{name}</propertyClass><uom>{unit}</uom>'
        "<nullValue>9999</nullValue></Property>"
        for index, name, unit in (
            (2, "penetration_rate", "m/h"),
            (1, "measured_depth", "m"),
            (3, "event_new_rod", ""),
        )
    )
    return (
        '<Diggs xmlns="http://diggsml.org/schemas/2.6" xmlns:gml="http://www.opengis.net/gml/3.2" '
        'xmlns:xlink="http://www.w3.org/1999/xlink"><Borehole gml:id="a"><gml:name>A</gml:name>'
        '</Borehole><Borehole gml:id="b"><gml:name>B</gml:name><referencePoint><PointLocation>'
        '<gml:pos uomLabels="m m m" axisLabels="northing easting height">50 7 3</gml:pos>'
        "</PointLocation></referencePoint></Borehole><MeasurementWhileDrilling>"
        f'<samplingFeatureRef xlink:href="#b"/><timePositionList>{times}</timePositionList>'
        f'{properties}<dataValues cs="," ts=" ">\n{rows}\n</dataValues>'
        "</MeasurementWhileDrilling></Diggs>"
    ).encode()


def sgf(hole="23A", method=71):
    return (
        f"$\nHD=20230727,HI=150141,HM={method},HK={hole},HX=6500,HY=150\n£\nRod=Geostång\n#\n"
        "D=0.025,A=2.5,B=10,V=0.2,SP=12\n"
        "D=0.050,B=20,AQ=1,T=Hårt, sprucket\n"
        "D=0.075,A=3,B=5,K=94,T=Stopp mot förmodat berg\n"
    ).encode("latin-1")


def quoted(*rows):
    return "".join(",".join(f'"{cell}"' for cell in row.split("|")) + "\r\n" for row in rows)


def ags4(*strengths, project="P1"):
    return quoted(
        "GROUP|PROJ", "HEADING|PROJ_ID", "UNIT|", f"DATA|{project}",
        "GROUP|LOCA", "HEADING|LOCA_ID|LOCA_NATE|LOCA_NATN|LOCA_GL", "UNIT||m|m|m",
        "DATA|BH1|100|200|30",
        "GROUP|GEOL", "HEADING|LOCA_ID|GEOL_TOP|GEOL_BASE|GEOL_DESC", "UNIT||m|m|",
        "DATA|BH1|0|20|Strong grey SANDSTONE with mudstone. Joints at 45°",
        "GROUP|RPLT", "HEADING|LOCA_ID|SPEC_DPTH|RPLT_PLSI", "UNIT||m|MPa", "TYPE|ID|2DP|2DP",
        "DATA|BH1|9.00|1", "DATA|BH1|10.5|2", "DATA|BH1|11.0|6", "DATA|BH1|11.1|9",
        "DATA|BH2|10.0|9",
        "GROUP|RDEN", "HEADING|LOCA_ID|SPEC_DPTH|RDEN_BDEN|RDEN_MC", "UNIT||m|kg/m3|%",
        "DATA|BH1|10.1|2650|9", "DATA|BH1|10.4|2100|9",
        "GROUP|RUCS", "HEADING|LOCA_ID|SPEC_DPTH|RUCS_UCS|RUCS_MC|RUCS_REM", "UNIT||m|kPa|%|",
        "DATA|BH1|10.0|52000|1.5|", *strengths,
    ).encode("latin-1")  # fmt: skip


def ags3():
    return (
        quoted("**PROJ", "*PROJ_ID|*?PROJ_ISNO", "P3|1", "**HOLE")
        + quoted("*HOLE_ID|*HOLE_NATE|*HOLE_NATN|*HOLE_GL|*HOLE_ORNT|*HOLE_INCL")
        + quoted("<UNITS>|m|m|m|deg|deg", "BH1|100|200|30|90|30", "**ROCK")
        + '"*HOLE_ID","*SAMP_TOP","*ROCK_DESC",\r\n"*ROCK_UCS","*ROCK_BDEN"\r\n'
        + '"<UNITS>","m","",\r\n"kN/m2","kg/m3"\r\n'
        + quoted("BH1|10|Grey DOLER||", "<CONT>||ITE|81500|2900")
    ).encode()
