"""Each case's answer from the studies' responses: its range, `in_domain` and `note`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rockcore.analysis.design.search import SafeRanges, safe_ranges
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.common.formatting import figure, listed, percent
from rockcore.pipeline.solve.response import Response

NOT_KNOWN, NO_VALUE = "the effect is not known", "no value meets the limits"
ENDS = ["at_least", "at_most"]


def unanswered(notes: np.ndarray) -> pd.DataFrame:
    """Return answers that have no number, only a note."""
    columns = dict.fromkeys(ENDS, np.nan) | {"in_domain": False}
    return pd.DataFrame({**columns, "note": pd.array(notes, "str")})


def answer(responses: Sequence[Response], confidence: float) -> pd.DataFrame:
    """Search each case that every study can answer for."""
    least, greatest = np.array([each.searched() for each in responses]).transpose(1, 0, 2)
    least, greatest = least.max(axis=0), greatest.min(axis=0)
    apart = f"{NOT_KNOWN}: the studies' records for such rows have no value in common"
    notes = np.where(least > greatest, apart, "").astype(object)
    for response in reversed(responses):
        why = response.refusals()
        notes[why != ""] = f"{NOT_KNOWN} for {response.champion.study}: " + why[why != ""]
    answers = unanswered(notes)
    if not len(cases := np.flatnonzero(notes == "")):
        return answers

    def chances(rows: Ints, values: Floats) -> Floats:
        return np.column_stack([each.chances(cases[rows], values) for each in responses])

    directions = np.concatenate([each.directions for each in responses])
    found = safe_ranges(chances, least[cases], greatest[cases], directions, 1 - confidence)
    in_domain, of_studies = _domain(responses, cases, found)
    ends, is_open = found.ends.copy(), found.is_open.copy()
    if all(each.has_law for each in responses):
        # Toward an end where every limit only gets safer, there is nothing to find.
        if (directions > 0).all():
            ends[is_open[:, 0], 0], is_open[:, 0] = 0.0, False
        elif (directions < 0).all():
            recorded = min(each.highest for each in responses)
            ends[is_open[:, 1] & (ends[:, 0] < recorded), 1] = recorded
    remarks = _remarks(responses)
    searched = np.column_stack([least, greatest])[cases]
    of_search = (
        _open_ends(responses, own) if is_safe else _no_value(responses, span, best, risks)
        for is_safe, own, span, best, risks in zip(
            ~np.isnan(ends[:, 0]), is_open, searched, found.best, found.chances, strict=True
        )
    )
    answers.loc[cases, ENDS], answers.loc[cases, "in_domain"] = ends, in_domain
    answers.loc[cases, "note"] = [
        "; ".join(filter(None, [*parts, *remarks]))
        for parts in zip(of_search, *of_studies, strict=True)
    ]
    return answers


def _domain(
    responses: Sequence[Response], cases: Ints, found: SafeRanges
) -> tuple[Mask, list[np.ndarray]]:
    """Return `in_domain`, and each study's notes, at the ends that a limit sets.

    Where no limit sets either end, they are taken at the one further from the safest value, and
    where no value is safe, at the safest.
    """
    at = np.where(np.isnan(found.ends), found.best[:, None], found.ends)
    is_judged = ~found.is_open
    further = np.abs(at - found.best[:, None]).argmax(axis=1)
    is_judged[np.arange(len(at)), further] |= found.is_open.all(axis=1)
    at = np.where(is_judged, at, at[:, ::-1])
    in_domain, notes = np.ones(len(cases), np.bool_), []
    for response in responses:
        shares, said = (
            each.reshape(-1, 2) for each in response.assess(cases.repeat(2), at.ravel())
        )
        in_domain &= shares.min(axis=1) == 1
        own = np.where(shares[:, 0] < shares[:, 1], said[:, 0], said[:, 1])
        if response.has_law:
            own[shares.min(axis=1) < 1] += "; the answer rests on the law"
        prefix = f"{response.champion.study}: " if len(responses) > 1 else ""
        notes.append(np.where(own == "", "", prefix + own))
    return in_domain, notes


def _open_ends(responses: Sequence[Response], is_open: Mask) -> str:
    """Say which ends no limit sets."""
    if not (names := [name for name, open_ in zip(ENDS, is_open, strict=True) if open_]):
        return ""
    has_laws = all(each.has_law for each in responses)
    where = "the search ends" if has_laws else "the records for such rows end"
    return f"no limit sets {' or '.join(names)}: {where} there"


def _no_value(responses: Sequence[Response], searched: Floats, best: float, risks: Floats) -> str:
    """Say where no value was safe, and how near the best one came."""
    limits = [limit for each in responses for limit in each.limits]
    broken = (f"{percent(risk)} for {limit}" for limit, risk in zip(limits, risks, strict=True))
    span = " to ".join(figure(value, 3) for value in searched)
    within = "" if all(each.has_law for each in responses) else ", which the records cover"
    return (
        f"{NO_VALUE} from {span}{within}: at the best, {figure(best, 3)}, "
        f"the chance of failing is {listed(broken)}"
    )


def _remarks(responses: Sequence[Response]) -> list[str]:
    """List what every answer assumes."""
    remarks = []
    for effect in (each.effect for each in responses):
        remarks += [f"{each.name} follows {effect.control}" for each in effect.followers]
        remarks += [f"{name} stays as given" for name in effect.held]
        if not effect.direction:
            remarks.append(
                f"no sign is known for {effect.control} on {effect.target}, so this holds only "
                "if nothing unrecorded changed with it"
            )
    return list(dict.fromkeys(remarks))
