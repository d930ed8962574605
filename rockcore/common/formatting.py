"""Numbers and lists as they read in a sentence."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping


def figure(value: float | None, digits: int = 4) -> str:
    """Return a number with a few significant digits, and no exponent if it is large.

    Examples
    --------
    >>> figure(12.3456), figure(999.7, 3), figure(1234567.8), figure(None)
    ('12.35', '1,000', '1,234,568', '–')
    """
    if value is None or value != value:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value + 0:.{digits}g}"


def percent(share: float) -> str:
    """Return a share in percent, with decimals where it would else round to none or to all.

    Examples
    --------
    >>> percent(0.9), percent(0.995), percent(0.99996), percent(0.004), percent(1)
    ('90%', '99.5%', '99.996%', '0.4%', '100%')
    """
    if share != share:
        return "–"
    for decimals in range(5):
        if not 0 < share < 1 or 0 < round(100 * share, decimals) < 100:
            return f"{share:.{decimals}%}"
    return f"{share:.0%}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """Return the first `most` names with commas between them, and a count of the rest."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(counts: Mapping[str, int]) -> str:
    """Return each name with its count, leaving out those with none."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "none"


def command_line(words: list[str]) -> str:
    """Return a command as it is typed on this system. Windows's prompt takes no single quotes."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
