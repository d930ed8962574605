"""How much is read. Each limit is well above what a site brings."""

from rockcore.common.errors import BadInput

MAX_FILE_BYTES = 2 * 1024**3
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000
MAX_LINE_BYTES = 4 * 1024**2
# Rows times columns, empty cells included: they take memory too, and a file need not spell them.
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_UNPACKED_BYTES = 4 * 1024**3
MAX_WORKBOOK_UNPACKED_BYTES = 1024**3
MAX_MAPPING_BYTES = 1024**2
MAX_ZIP_NESTING = 3
MAX_ZIP_FILES = 200_000


def check(name: str, found: int, limit: int, what: str) -> None:
    """Refuse a file that has more than `limit` of `what`, such as "rows" or "bytes"."""
    if found > limit:
        raise BadInput(
            f"{name} has {found:,} {what}, and the limit is {limit:,}. Send it in smaller parts."
        )


def check_shape(name: str, rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    """Refuse a table that is too long, too wide or both."""
    check(name, rows, MAX_ROWS, "rows")
    check(name, columns, MAX_COLUMNS, "columns")
    check(name, rows * columns, max_cells, "cells")
