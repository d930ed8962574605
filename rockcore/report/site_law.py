"""The section of a version's page that shows its law, and the largest charge at each distance."""

import numpy as np
import pandas as pd

from rockcore.analysis.site_law import LawOfRun
from rockcore.ground.site_law import BEYOND, WHOSE_CHOICE, SiteLaw
from rockcore.report.blocks import (
    COLOURS,
    GREY,
    RED,
    Block,
    Figure,
    Section,
    Table,
    axis,
    label,
    line,
    points,
    thinned,
)
from rockcore.study.runs import Run
from rockcore.study.snapshot import LABEL

_TITLE = "The site's law"
_PLACE_COLOURS = [colour for colour in COLOURS if colour not in (RED, "#000000", GREY)]
_LOGARITHMIC = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def law_section(run: Run) -> Section:
    """Return the law that a run follows. With none, the section is empty."""
    if not (law := run.model.features.law):
        return Section(_TITLE, [])
    fitted = LawOfRun(law, run)
    site = fitted.stated()
    sentences = [
        f"Median: {site.formula(site.k)}",
        f"95% line: {site.formula(site.k_95)}",
        *fitted.warnings,
        " ".join(site.notes).replace("`", ""),
    ]
    blocks: list[Block] = (
        [_chart(site, fitted), _charges(site)] if site.scaled_range else [_powers(site)]
    )
    return Section(_TITLE, blocks, sentences)


def _powers(site: SiteLaw) -> Table:
    rows = pd.DataFrame(site.ranges, ["lowest", "highest"]).T.assign(power=site.exponents)
    return Table("The law's inputs", "Their range in the records.", rows.reset_index(names="input"))


def _chart(site: SiteLaw, fitted: LawOfRun) -> Figure:
    places = fitted.places
    has_colours = places is not None and 1 < places.nunique() <= len(_PLACE_COLOURS)
    readings, thinning = thinned(
        pd.DataFrame(
            {
                "x": site.scaled(fitted.numbers),
                "y": fitted.readings,
                "label": fitted.rows[LABEL],
                "is_measured": fitted.is_measured,
                "name": places if has_colours else "readings",
            }
        )
    )
    by_name = readings[readings["is_measured"]].groupby("name")
    traces = [
        points(own["x"], own["y"], own["label"], str(name), color=colour)
        for (name, own), colour in zip(by_name, _PLACE_COLOURS, strict=False)
    ]
    if len(limits := readings[~readings["is_measured"]]):
        marker = {"color": GREY, "symbol": "diamond-open"}
        traces.append(points(limits["x"], limits["y"], limits["label"], "only a limit", **marker))
    ends = np.array(site.scaled_range)
    at_ends = np.column_stack([ends, np.ones(2)])[:, : len(site.inputs)]
    traces += [
        line(ends, site.line(site.k, at_ends), "median", "#000000"),
        line(ends, site.line(site.k_95, at_ends), "95% line", RED, dash="dash"),
    ]
    return Figure(
        "Readings and the law",
        f"About one reading in twenty should lie above the 95% line, near and far.{thinning}",
        traces,
        {
            "xaxis": axis(site.scaled_title, **_LOGARITHMIC),
            "yaxis": axis(label(site.target), **({} if site.in_decibels else _LOGARITHMIC)),
        },
        height_px=440,
    )


def _charges(site: SiteLaw) -> Table | None:
    if not site.charges:
        return None
    header, *rows = site.table()
    return Table(
        site.table_title,
        f"A star marks what is {BEYOND}. These limits are only examples: set yours with "
        f"rockcore equation --limit, or in its workbook. {WHOSE_CHOICE}",
        pd.DataFrame(rows, columns=header),
    )
