"""Where to test next: candidates for a study's next tests, ranked and with a reason for each."""

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import column_of, meaning
from rockcore.columns.censoring import censoring_of
from rockcore.columns.fillers import without_fillers
from rockcore.columns.matching import align_columns, matching_names
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import figure, listed
from rockcore.common.frames import numbers, texts
from rockcore.drilling.ids import HOLE
from rockcore.drilling.tables import place_columns
from rockcore.ground.design_values import holes_of
from rockcore.ground.suggestion import MOST_PICKS, Specimens, pick
from rockcore.ground.tables import one_a_depth
from rockcore.pipeline.ground.profile import as_inputs
from rockcore.pipeline.ground.sources import Source
from rockcore.pipeline.predict.versions import load_version
from rockcore.study.champion import Champion, beside
from rockcore.study.history import History

_LEAST_FILLED = 0.5
_WEAKEST_IS50_MPA = 0.1  # a specimen can seldom be cut from weaker rock


def suggest_tests(
    history: History, version: int | None, source: Source, count: int
) -> pd.DataFrame:
    """Return the table that `Project.suggest` describes, with `attrs["notes"]`."""
    if not 1 <= count <= MOST_PICKS:
        raise BadInput(f"The count must be from 1 to {MOST_PICKS}; got {count}.")
    event = history.shown(version)
    champion = load_version(history, event.number)
    shown, candidates = _candidates(champion, source)
    if candidates.empty:
        raise BadInput(
            f"There is no candidate to test for {champion.target!r}. Name AGS files with point "
            "loads, or a table of specimens that lack it."
        )
    tested = history.run_of(event).snapshot.rows
    filled = [name for name in candidates if candidates[name].notna().mean() >= _LEAST_FILLED]
    numeric = [name for name in champion.numeric_inputs if name in filled and name in tested]
    # The direction is that of a point load, and says nothing of the rock beside it.
    classes = [
        name
        for name in dict.fromkeys([column_of("rock_type", tested) or "", *champion.inputs])
        if name in filled and name in tested and name not in champion.numeric_inputs
        and meaning(name).quantity != "direction"
    ]  # fmt: skip
    if not numeric and not classes:
        raise BadInput(f"The candidates have no input of the study: {listed(champion.inputs)}.")

    aligned = align_columns(candidates, schema.own_columns(tested), "The file", required=False)
    both = pd.concat([tested, aligned], ignore_index=True)
    values = pd.DataFrame({name: numbers(both, name) for name in numeric}, both.index)
    names = pd.DataFrame(
        {name: texts(both, name).str.strip().str.casefold() for name in classes}, both.index
    )
    holes, is_tested = holes_of(both), both.index < len(tested)
    specimens = Specimens.of(values, names, holes.to_numpy())
    picks, gains = pick(
        specimens.take(slice(len(tested))), specimens.take(slice(len(tested), None)), count
    )
    kind = names[classes[0]] if classes else pd.Series("", both.index)
    reasons = [_reason(len(tested) + at, values, kind, holes, is_tested) for at in picks]
    ranked = pd.DataFrame(
        {
            "rank": np.arange(1, len(picks) + 1),
            "gain_pct": np.round(100 * gains, 1),
            "reason": reasons,
        }
    )
    found = beside(shown.iloc[picks].reset_index(drop=True), ranked)
    found.attrs = {"notes": [*source.notes, _shortfall(kind, is_tested)], "refused": source.refused}
    return found


def _candidates(champion: Champion, source: Source) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The untested rows: as they are shown, and under the study's column names and units."""
    wanted = [*champion.inputs, champion.target]
    if source.files and source.plain:
        shown = source.stacked(source.plain)
    elif source.has("point_loads") and (
        source.files or matching_names(schema.COLUMNS["cores"], [champion.target])
    ):
        loads = as_inputs(champion, source.built_in, "point_loads")
        # A depth whose other point loads are beside a core has been tested too.
        tested = (
            numbers(loads, champion.target)
            .groupby([loads[name] for name in HOLE] + [numbers(loads, "depth_m")])
            .transform("count")
        )
        loads = one_a_depth(loads[~(tested > 0)])
        loads = loads[loads["is50_mpa"] >= _WEAKEST_IS50_MPA]
        columns = [*place_columns("point_loads", loads), "rock_type", "stratum", "is50_mpa"]
        return loads.filter(columns), loads
    else:
        shown = source.read("cores" if source.files else champion.table)
    shown = shown[schema.own_columns(shown)]
    rows = align_columns(without_fillers(shown)[0], wanted, "The file", required=False)
    if champion.target not in rows:
        return shown, rows
    untested = rows[champion.target].isna() & (censoring_of(rows, champion.target).side == 0)
    return shown[untested].dropna(axis="columns", how="all"), rows[untested]


def _reason(
    row: int, values: pd.DataFrame, kind: pd.Series, holes: pd.Series, is_tested: np.ndarray
) -> str:
    """Say how few tests are like a candidate."""
    alike = (kind == kind[row]).to_numpy()
    tests, others = alike & is_tested, alike & ~is_tested
    name = kind[row] or ("rock of no known type" if kind.any() else "the study")
    reasons = [f"{name} has {tests.sum():,} tests for {others.sum():,} candidates"]
    for column, value in values.iloc[row].dropna().items():
        known = values[column][tests].dropna()
        if len(known) and not known.min() <= value <= known.max():
            side = "below" if value < known.min() else "above"
            span = f"{figure(known.min(), 3)} to {figure(known.max(), 3)}"
            reasons.append(f"{column} of {figure(value, 3)} is {side} them all ({span})")
    if holes[row] >= 0 and not (holes[is_tested] == holes[row]).any():
        reasons.append("its hole has no test")
    return "; ".join(reasons)


def _shortfall(kind: pd.Series, is_tested: np.ndarray) -> str:
    """The plain count of what is missing, the least tested rock first."""
    tests, candidates = kind[is_tested].value_counts(), kind[~is_tested].value_counts()
    tests = tests.reindex(candidates.index, fill_value=0)
    order = (candidates / (tests + 1)).sort_values(ascending=False, kind="stable").index
    counts = (f"{name or 'of no type'} {candidates[name]:,} and {tests[name]:,}" for name in order)
    return f"Candidates and tests: {listed(counts)}."
