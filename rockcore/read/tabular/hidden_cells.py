"""The cells of a sheet that its user may not know are there: hidden, struck out or far away."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.read.tabular.grid import Grid

_MOST_LISTED = 20
_EMPTY_TO_FILLED, _MOST_EMPTY_CELLS = 20, 3_000_000


@dataclass
class HiddenCells:
    """A sheet's hidden and struck rows and columns, from 0, and its far cells, as `AB1048576`."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    struck_rows: set[int] = field(default_factory=set)
    strays: list[str] = field(default_factory=list)

    def notes(self, grid: Grid) -> Iterator[str]:
        """Yield notes on those that hold something. They are still data: filters get left on."""
        name = grid.source
        if self.strays:
            yield f"{name}: passed over {listed(self.strays, _MOST_LISTED)}, far from the table."
        filled = grid.lines[grid.filled() > 0].tolist()
        hidden, struck = (
            [f"line {line}" for line in filled if line - 1 in rows]
            for rows in (self.hidden_rows, self.struck_rows)
        )
        hidden += [
            f"column {column_name!r}"
            for at, (column_name, cells) in enumerate(zip(grid.names, grid.columns, strict=True))
            if at in self.hidden_columns and cells.null_count < len(cells)
        ]
        for how, places in (("hidden or filtered out", hidden), ("struck out", struck)):
            if places:
                yield (
                    f"{name}: read {listed(places, _MOST_LISTED)}, though {how} in the sheet. "
                    "Delete whatever should not count."
                )


def is_mostly_empty(rows: int, columns: int, cells: int) -> bool:
    """Return whether a sheet of this extent has far more empty cells than `cells`."""
    return rows * columns > _EMPTY_TO_FILLED * cells


def refuse_if_mostly_empty(name: str, rows: int, columns: int, cells: int) -> None:
    """Refuse a sheet whose empty cells would take much memory: it is loaded as a full rectangle."""
    if rows * columns > _MOST_EMPTY_CELLS and is_mostly_empty(rows, columns, cells):
        raise BadInput(
            f"{name} has a sheet that is nearly all empty cells, as far as line {rows:,} and "
            f"column {columns:,}. Delete what lies far from its table, and save it again."
        )
