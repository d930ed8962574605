"""What a table's earlier files have settled, by which a later file is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from rockcore.columns.matching import matching_names
from rockcore.read.tabular.dates import DateConvention


@dataclass(frozen=True)
class Conventions:
    """A table's column types, and how it writes dates and chainages. By default, none is settled.

    Attributes
    ----------
    date_orders
        The orders of day and month, such as "dmy", that its files have shown. The first prevails.
    last_dates
        For each of its columns of dates, the latest.
    numbers
        Its columns that hold numbers, whatever words a file has in them.
    stated_order
        The order that the sender gives, which holds whatever the file shows.
    is_for_prediction
        Whether the rows are new ones to predict, whose dates must then follow the table's last.
    chainage_digits
        How many digits follow the plus in its chainages: 3, or 2 in stations. 0 if it has none.
    """

    date_orders: tuple[str, ...] = ()
    last_dates: Mapping[str, pd.Timestamp] = field(default_factory=dict)
    numbers: tuple[str, ...] = ()
    stated_order: str = ""
    is_for_prediction: bool = False
    chainage_digits: int = 0

    def of_dates(self, column: str = "") -> DateConvention:
        """Return how to read the dates of one of the table's columns, or of any other."""
        last = self.last_dates.get(column)
        return DateConvention(self.stated_order, self.date_orders, last, self.is_for_prediction)

    def columns_of(self, column_names: Iterable[str]) -> dict[str, str]:
        """Map a file's column names to the table's columns of dates or numbers, where they fit."""
        if not (columns := [*self.last_dates, *self.numbers]):
            return {}
        found = matching_names(column_names, columns, by_common_names=True)
        return {column_name: column for column, column_name in found.items()}


def last_dates(rows: pd.DataFrame) -> dict[str, pd.Timestamp]:
    """Return the latest date in each column that has any."""
    dated = (name for name, dtype in rows.dtypes.items() if dtype.kind == "M")
    return {str(name): last for name in dated if pd.notna(last := rows[name].max())}


NO_CONVENTIONS = Conventions()
