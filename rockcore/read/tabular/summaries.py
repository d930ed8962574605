"""Rows that sum up others: totals, means and the like.

A label is not enough to set a row aside, since a hole may be called Mean and a rock class Average.
Its numbers must be that statistic of other rows, or it must be unlike the rows of data.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rockcore.columns.units import split_unit
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.read.tabular.grid import Grid, is_empty, may_hold_words
from rockcore.read.tabular.numbers import NOT_MEASURED, matches, read_numbers, sample

_WORDS = {
    "sum": "(?:sub-?)?totals?|tot|sum(?:me|ma)?|gesamt|zwischensumme|somme|total[et]",
    "mean": "means?|averages?|ave?g?|mittel(?:wert)?|durchschnitt|moyenne|medel|promedio|media",
    "median": "median",
    "min": "min(?:imum)?",
    "max": "max(?:imum)?",
    "deviation": r"st(?:an)?d(?:ard)?\.? ?(?:dev(?:iation)?)?|st\.? ?dev|s\.?d|"
    "standardabweichung|[ée]cart.type",
    "variance": "variance",
    "range": "range",
    "variation": "co?v|coefficient of variation",
    "count": "count|n|number of (?:tests|samples|specimens)",
}
_UNLABELLED = ("sum", "mean", "median", "min", "max", "deviation", "variation", "count")
_ANY_WORD = "|".join(_WORDS.values())
_LABEL = re.compile(
    rf"[\s(]*((.{{0,40}}[\W_])?({_ANY_WORD})|({_ANY_WORD})[\W_].{{0,40}})[\s.:)]*", re.IGNORECASE
)
_FEW = 100
_ID_COLUMNS = 3  # may come before a label
_MOST_UNLABELLED = 8  # rows in a run: one for each statistic
# How many digits must agree before rows among the data are summaries: with a label, and without
# one, directly beside the data or after a blank line.
_DIGITS_LABELLED = 3.0
_DIGITS_BESIDE, _DIGITS_APART = 4.0, 1.5
_DIGITS_OF_A_VALUE, _DIGITS_STALE = 0.4, 2.5
# As shares of a column's range: how far a few edits move its statistics, and how near to them a
# row of data comes too often for that to count.
_STILL_NEAR, _NEAR_BY_CHANCE = 0.1, 0.05


@dataclass
class _Label:
    """A row's first words, split into a statistic and the rest, as `BH-1` in `BH-1 Average`."""

    column: int
    statistic: str
    rest: str


def summary_rows(grid: Grid, is_data: Mask, mark: str | None) -> list[int]:
    """Return the positions of the rows that sum up other rows.

    `is_data` is False for rows that are empty or known to be no data, and `mark` is the file's
    decimal mark. The grid gets a note if a row is labelled like a summary and is kept.
    """
    labels = _labels(grid, is_data)
    runs = _unlabelled_runs(grid, is_data)
    if not labels and not runs:
        return []
    is_ordinary = is_data.copy()
    is_ordinary[list(labels)] = False
    if not is_ordinary.any():
        return []
    table = _Numbers(grid, is_ordinary, mark)
    unlabelled = _unlabelled_summaries(grid, table, runs)
    if unlabelled and labels:  # a footer's other rows are no part of its statistics
        is_ordinary[list(unlabelled)] = False
        table = _Numbers(grid, is_ordinary, mark)
    found = _labelled_summaries(grid, table, labels)
    for row in sorted(labels.keys() - found):
        if row > table.rows[-1] and not labels[row].rest:
            grid.notes.append(
                f"{grid.source}, line {grid.lines[row]}: kept as a row of data, since its numbers "
                f"are not the {labels[row].statistic} of the rows above. "
                "Delete it if it is no data."
            )
            break
    return sorted(found | unlabelled)


class _Numbers:
    """A grid's numbers, to set a row beside the statistics of the ordinary rows."""

    def __init__(self, grid: Grid, is_ordinary: Mask, mark: str | None) -> None:
        self.rows = np.flatnonzero(is_ordinary)
        self.values = np.column_stack(
            [
                read_numbers(cells, mark, split_unit(name)[1]).values
                for name, cells in zip(grid.names, grid.columns, strict=True)
            ]
        )
        self.is_filled = ~np.column_stack([is_empty(cells) for cells in grid.columns])
        self._breaks = np.flatnonzero(np.diff(self.rows) > 1) + 1
        self.whole = _Statistics(self.values[self.rows])

    def blocks_beside(self, row: int) -> tuple[Ints, Ints]:
        """Return the unbroken runs of ordinary rows that are next above and next below a row."""
        at = np.searchsorted(self.rows, row)
        before, after = (np.searchsorted(self._breaks, at, side) for side in ("left", "right"))
        start = self._breaks[before - 1] if before else 0
        end = self._breaks[after] if after < len(self._breaks) else len(self.rows)
        return self.rows[start:at], self.rows[at:end]


class _Statistics:
    """What a summary of some rows may hold."""

    def __init__(self, values: Floats) -> None:
        self.values, self.count = values, np.count_nonzero(~np.isnan(values), axis=0)
        self.least = np.fmin.reduce(values, initial=np.nan)
        self.most = np.fmax.reduce(values, initial=np.nan)
        self._rounding = np.fmin.reduce(_rounding(values), initial=np.nan)
        self._expected: dict[str, list[Floats]] = {}

    def spread(self, statistic: str) -> Floats:
        """Return the range in which a row of data might agree with the statistic by chance."""
        return self.count * self.most if statistic == "sum" else self.most - self.least

    def tolerance(self, cells: Floats, statistic: str) -> Floats:
        """Return by how much rounding can make a summary's cells miss."""
        # A sheet shows rounded cells, but calculates with all their digits.
        hidden = np.where(self._rounding < 0.5, self._rounding, 0)
        return _rounding(cells) + hidden * (np.sqrt(self.count) if statistic == "sum" else 1)

    def agrees(self, cells: Floats, statistic: str) -> Mask:
        """Return which of a row's numbers are this statistic of their column."""
        return self.miss(cells, statistic) <= self.tolerance(cells, statistic) * (1 + 1e-9)

    def miss(self, cells: Floats, statistic: str) -> Floats:
        """Return how far each of a row's numbers is from this statistic of its column."""
        with np.errstate(all="ignore"):
            if statistic not in self._expected:
                self._expected[statistic] = self._calculate(statistic)
            return np.fmin.reduce(np.abs(np.array(self._expected[statistic]) - cells))

    def is_finer(self, cells: Floats) -> Mask:
        """Return which of a row's numbers have more decimals than any of their column."""
        return _rounding(cells) < self._rounding

    def _calculate(self, statistic: str) -> list[Floats]:
        if statistic == "median":
            ordered, columns = np.sort(self.values, axis=0), np.arange(len(self.count))
            return [
                (ordered[(self.count - 1) // 2, columns] + ordered[self.count // 2, columns]) / 2
            ]
        total = np.nansum(self.values, axis=0)
        mean = total / self.count
        squares = np.nansum((self.values - mean) ** 2, axis=0)
        deviations = [np.sqrt(squares / self.count), np.sqrt(squares / (self.count - 1))]
        return {
            "sum": [total],
            "mean": [mean],
            "min": [self.least],
            "max": [self.most],
            "deviation": deviations,
            "variance": [deviation**2 for deviation in deviations],
            "range": [self.most - self.least],
            "variation": [
                scale * deviation / mean for deviation in deviations for scale in (1, 100)
            ],
            "count": [self.count],
        }[statistic]


def _rounding(values: Floats) -> Floats:
    """Return half a unit in the last decimal place of each number; NaN for a gap."""
    halves = np.where(np.isnan(values), np.nan, 5e-7)
    with np.errstate(all="ignore"):
        for decimals in range(5, -1, -1):
            halves[np.round(values, decimals) == values] = 0.5 * 10.0**-decimals
    return halves


def _labels(grid: Grid, is_data: Mask) -> dict[int, _Label]:
    """Return the rows that name a statistic, first or after ids that a neighbour has too."""
    labels: dict[int, _Label] = {}
    leading = is_data.copy()  # rows in which no cell so far has said anything new
    for at, cells in enumerate(grid.columns):
        if may_hold_words(cells) and (named := _statistics_named(at, cells.filter(leading))):
            is_label = pc.is_in(cells, pa.array(list(named))).to_numpy(zero_copy_only=False)
            rows = np.flatnonzero(leading & is_label)
            texts = cells.take(rows).to_pylist()
            labels |= {int(row): named[text] for row, text in zip(rows, texts, strict=True)}
        is_shared = np.zeros(len(cells), bool)
        if at < _ID_COLUMNS and leading.any():
            same = pc.equal(cells[1:], cells[:-1]).fill_null(False).to_numpy(zero_copy_only=False)
            is_shared = np.append(False, same) | np.append(same, False)
        leading &= is_shared | is_empty(cells)
        leading[list(labels)] = False
        if not leading.any():
            break
    return labels


def _statistics_named(column: int, cells: pa.Array) -> dict[str, _Label]:
    """Return the labels among some cells, by their text."""
    spellings = cells.unique().drop_null()
    if len(spellings) > _FEW:  # Arrow is quick on many cells, but slow to start
        spellings = spellings.filter(matches(spellings, f".*({_ANY_WORD}).*"))
    texts = filter(_LABEL.fullmatch, spellings.to_pylist())
    return {text: label for text in texts if (label := _label(column, text))}


def _label(column: int, text: str) -> _Label | None:
    for statistic, words in _WORDS.items():
        rest, count = re.subn(
            rf"(?i)(?<![^\W_])(?:grand |overall )?(?:{words})(?: values?)?(?![^\W_])", "", text
        )
        rest = rest.strip(" .:,()-_")
        if count and not (rest and statistic in ("count", "range")):  # N-12 is a hole
            return _Label(column, statistic, rest)
    return None


def _labelled_summaries(grid: Grid, table: _Numbers, labels: dict[int, _Label]) -> set[int]:
    alike = defaultdict(list)
    for row, label in labels.items():
        alike[label.column, label.statistic].append(row)
    found: set[int] = set()
    unproven: dict[int, _Label] = {}
    for rows in alike.values():
        digits = {row: _digits_adding_up(table, row, labels[row].statistic) for row in rows}
        proven = [row for row in rows if digits[row]]
        # Of many rows in the class Average, a few will be the mean of their neighbours by chance.
        if 2 * len(proven) > len(rows) and (
            sum(digits.values()) >= _DIGITS_LABELLED or rows[-1] > table.rows[-1]
        ):
            found.update(proven)
        else:
            found.update(row for row in proven if labels[row].rest or _is_far_above(table, row))
        is_a_name = sum(not labels[row].rest for row in rows) > max(1, 2 * len(proven))
        unproven |= {row: labels[row] for row in rows if labels[row].rest or not is_a_name}
    found |= _unlike_data(grid, table, unproven)
    # In a footer with a mean, a row called Max is no hole.
    footer = [row for row, label in labels.items() if row > table.rows[-1]]
    if not found.isdisjoint(footer):
        first = min(found.intersection(footer))
        found.update(
            row
            for row in footer
            if not labels[row].rest
            and (row > first or labels[row].statistic not in ("sum", "mean"))
        )
    return found


def _digits_adding_up(table: _Numbers, row: int, statistic: str) -> float:
    """Return to how many digits most of a row's numbers are a statistic of its neighbours, or 0."""
    cells = table.values[row]
    blocks = (_Statistics(table.values[rows]) for rows in table.blocks_beside(row) if len(rows))
    for block in (table.whole, *blocks):
        agrees = block.agrees(cells, statistic)
        if statistic == "sum":  # a row of totals often gives the mean of a ratio
            agrees |= block.agrees(cells, "mean") & agrees.any()
        # Any row agrees with a column that never changes, so such columns prove nothing.
        is_evidence = ~np.isnan(cells) & (table.whole.least < table.whole.most)
        if 2 * (agrees & is_evidence).sum() > is_evidence.sum():
            with np.errstate(all="ignore"):
                digits = np.log10(
                    table.whole.spread(statistic) / block.tolerance(cells, statistic) / 2
                )
            return float(np.fmax(digits[agrees & is_evidence], 0.1).sum())
    return 0.0


def _is_far_above(table: _Numbers, row: int) -> bool:
    """Return whether half of a row's numbers are well beyond all of their column's others."""
    cells, most = table.values[row], table.whole.most
    return bool(2 * ((cells > 1.5 * most) & (most > 0)).sum() >= max((~np.isnan(cells)).sum(), 1))


def _unlike_data(grid: Grid, table: _Numbers, labels: dict[int, _Label]) -> set[int]:
    """Return the totals and means that do not add up, as after an edit, yet can be no data.

    Such a row names a hole of other rows, is a word among numbered rows, ends the table without a
    cell that every row has, or is a total far above the rest.
    """
    always_filled = table.is_filled[table.rows].all(axis=0)
    holds_numbers = table.whole.count == len(table.rows)
    ids = {
        column: set(pc.utf8_trim_whitespace(grid.columns[column].take(table.rows)).to_pylist())
        for column in {label.column for label in labels.values()}
    }
    found = set()
    for row, label in labels.items():
        is_footer = row > table.rows[-1]
        if label.statistic in ("sum", "mean") and (
            (label.rest and label.rest in ids[label.column])
            or ((is_footer or label.rest) and holds_numbers[label.column])
            or (is_footer and (always_filled & ~table.is_filled[row]).any())
            or (label.statistic == "sum" and _is_far_above(table, row))
        ):
            found.add(row)
    return found


def _unlabelled_runs(grid: Grid, is_data: Mask) -> list[Ints]:
    """Return the short runs of rows that lack an id or end the table, and hold only numbers."""
    rows = np.flatnonzero(is_data)
    if len(rows) < 3:
        return []
    first, *others = (cells for cells in grid.columns if cells.null_count < len(cells))
    lacks_id = is_empty(first)
    ids = sample(first) if may_hold_words(first) else []
    if 2 * sum(map(str.isdecimal, ids)) > len(ids):
        lacks_id = lacks_id | matches(first, r"(?s)\s*\pL.*")  # as Jan does among rounds 1 and 2
    elif 2 * sum(id_[-1:].isdecimal() for id_ in ids) > len(ids):
        lacks_id = lacks_id | matches(first, r"\D*")  # as it does among R1 and R2
    if others and 2 * lacks_id[rows].sum() > len(rows):  # holes are named once, but depths always
        lacks_id = lacks_id & is_empty(others[0])
    runs = []
    if 0 < 2 * len(unnamed := rows[lacks_id[rows]]) <= len(rows):
        runs = np.split(unnamed, np.flatnonzero(np.diff(unnamed) > 1) + 1)
    last = rows[-_MOST_UNLABELLED - 1 :]
    if len(blank_lines := np.flatnonzero(np.diff(grid.lines[last]) > 1)):
        footer = last[blank_lines[-1] + 1 :]
        runs = [*(run for run in runs if len(run) and run[-1] < footer[0]), footer]
    runs = [run for run in runs if 0 < len(run) <= _MOST_UNLABELLED]
    if not runs:
        return []
    has_words, candidates = np.zeros(len(is_data), bool), np.concatenate(runs)
    for cells in filter(may_hold_words, (first, *others)):
        of_candidates = cells.take(candidates)
        words = matches(of_candidates, r"(?s)\s*\pL.*") & ~matches(of_candidates, NOT_MEASURED)
        has_words[candidates] |= words & ~lacks_id[candidates] if cells is first else words
    return [wordless for run in runs if len(wordless := run[~has_words[run]])]


def _unlabelled_summaries(grid: Grid, table: _Numbers, runs: list[Ints]) -> set[int]:
    """Return the rows whose numbers agree too well with a statistic for it to be chance."""
    found: set[int] = set()
    above = np.setdiff1d(table.rows, np.concatenate(runs)) if runs else table.rows
    likely: dict[int, float] = {}
    start = 0
    for run, following in pairwise([*runs, None]):
        assert run is not None
        end = int(np.searchsorted(above, run[0]))
        spans = [above[start:end], *([above[:end]] if following is None else [])]
        start = end
        is_apart = end and grid.lines[run[0]] - grid.lines[above[end - 1]] > 1
        enough = (_DIGITS_APART if is_apart else _DIGITS_BESIDE) + np.log10(len(runs))
        for block in (_Statistics(table.values[rows]) for rows in spans if len(rows) > 1):
            digits = {int(row): _digits_agreeing(block, table.values[row]) for row in run}
            likely |= {row: agreeing for row, agreeing in digits.items() if agreeing}
            if sum(digits.values()) >= enough:
                found.update(row for row, agreeing in digits.items() if agreeing)
    # Where most runs are summaries, that is how the sheet is laid out.
    agreeing = sum(any(row in likely for row in run.tolist()) for run in runs)
    is_layout = 2 * agreeing > len(runs) and sum(likely.values()) >= _DIGITS_BESIDE
    return set(likely) if is_layout else found


def _digits_agreeing(block: _Statistics, cells: Floats) -> float:
    """Return to how many digits in all a row is one statistic, or else 0."""
    is_filled = ~np.isnan(cells)
    best = 0.0
    for statistic in _UNLABELLED if is_filled.any() else ():
        agrees = block.agrees(cells, statistic)
        with np.errstate(all="ignore"):
            digits = np.log10(block.spread(statistic) / block.tolerance(cells, statistic) / 2)
        # These are values of the data, which a row of data may well repeat.
        is_a_value = statistic in ("min", "max", "median", "count")
        digits = np.clip(digits, 0, _DIGITS_OF_A_VALUE if is_a_value else np.inf)
        if agrees[is_filled].all():
            best = max(best, np.nansum(digits[is_filled]))
        elif not is_a_value:
            best = max(
                best, _digits_of_stale(block, cells, statistic, np.where(agrees, digits, np.nan))
            )
        elif 2 * (agrees & (block.least < block.most)).sum() > is_filled.sum():
            best = max(best, _DIGITS_OF_A_VALUE)
    return best


def _digits_of_stale(block: _Statistics, cells: Floats, statistic: str, exact: Floats) -> float:
    """Return the evidence, in digits, that a row was a statistic before some cells were edited.

    Most of its numbers must still be near. It counts how near, and whether they are unlike all the
    data: outside their range, or with more decimals. `exact` has the digits of those that agree.
    """
    is_evidence, is_exact = ~np.isnan(cells) & (block.least < block.most), ~np.isnan(exact)
    with np.errstate(all="ignore"):
        # A deviation is small beside the range, so it is set beside itself.
        scale = 2 * cells if statistic in ("deviation", "variation") else block.spread(statistic)
        share = block.miss(cells, statistic) / np.abs(scale)
        nearness = np.clip(np.log10(_NEAR_BY_CHANCE / share), -1, 2)
    is_near = is_evidence & (is_exact | (share < _STILL_NEAR))
    if 2 * is_near.sum() <= is_evidence.sum():
        return 0.0
    is_outside = (cells < block.least) | (cells > block.most)
    unlike = 2.5 * block.is_finer(cells) + (2.5 if statistic == "sum" else 1.0) * is_outside
    by_column = np.where(is_exact, exact - 0.5, nearness) + unlike * is_near
    digits = float(by_column[is_evidence].sum())
    return digits if digits >= _DIGITS_STALE else 0.0
