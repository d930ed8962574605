"""The section on whether a number's quantiles and chances can be taken at their word."""

import pandas as pd

from rockcore.common.formatting import percent
from rockcore.report.blocks import GREY, ORANGE, Figure, Section, Table, axes, band, line, points
from rockcore.study.summary import RunSummary

_MOST_UNSEEN = 0.15  # if a chance of 5% could be passed this often by luck, the rows show little


def chances_section(summary: RunSummary) -> Section:
    """Show how often held-out rows passed each quantile, beside how often they should have.

    The section is folded unless a quantile is further off than luck explains.
    """
    title = "Are the chances right?"
    if not summary.quantile_scores:
        return Section(title, [])
    scores = pd.DataFrame(summary.quantile_scores)
    said = 100 * (1 - scores["level"])
    above, least, most = (100 * scores[name] for name in ("above", "least", "most"))
    chart = Figure(
        "Chances against what happened",
        "A point above the band is a limit that was passed more often than the model said. "
        "The band is what luck explains, with this many independent rows.",
        [
            band(said, least, most, "luck"),
            line([0, 100], [0, 100], "equal", GREY, dash="dash", width=1),
            points(said, above, name="held-out rows", color=ORANGE, size=9, opacity=1),
        ],
        axes("predicted chance of passing a limit (%)", "rows that passed it (%)"),
        is_half=True,
    )
    shown = {
        "quantile": scores["level"].map(percent),
        "should be above (%)": said.round(),
        "were above (%)": above.round(1),
        "luck explains (%)": [f"{a:.0f} to {b:.0f}" for a, b in zip(least, most, strict=True)],
    }
    how = "The 90% interval runs from the 5% to the 95% quantile."
    table = Table("Rows above each quantile", how, pd.DataFrame(shown), is_half=True)
    beyond_luck = scores[~scores["above"].between(scores["least"], scores["most"])]
    sentences = _in_words(scores, beyond_luck, summary.headline.protocol)
    return Section(title, [chart, table], sentences, is_folded=beyond_luck.empty)


def _in_words(scores: pd.DataFrame, beyond_luck: pd.DataFrame, protocol: str) -> list[str]:
    where = "Ahead of the face" if protocol == "ahead" else "On held-out groups"
    below, above = 1 - scores["above"].iloc[0], scores["above"].iloc[-1]
    tails = (
        f"{where}, {above:.1%} of the rows were above their 95% quantile and {below:.1%} were "
        "below their 5% quantile. Each should be 5%."
    )
    faults = [
        f"the {percent(row.level)} quantile was passed by {percent(row.above)} of the rows, "
        f"not {percent(1 - row.level)}"
        for _, row in beyond_luck.iterrows()
    ]
    verdict = "The chances are calibrated, as far as these rows can show."
    if faults:
        verdict = f"The chances are not well calibrated: {'; '.join(faults)}."
    elif scores["most"].iloc[-1] > _MOST_UNSEEN:
        verdict = "There are too few independent rows to show whether the chances are calibrated."
    return [verdict, tails, "Chances under 5% rest mostly on the assumed shape of the tail."]
