"""Numbers and lists as they read in a sentence."""

from collections.abc import Iterable, Mapping


def figure(value: float | None, digits: int = 4) -> str:
    """A few significant digits, with no exponent for a large number."""
    if value is None or value != value:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count) or "none"
