"""An axis of a plot that a page draws as SVG."""

import numpy as np

from rockcore.common.arrays import Floats


class Axis:
    """Spreads the range of some values between two coordinates."""

    def __init__(self, values: Floats, start: int, end: int) -> None:
        finite = values[np.isfinite(values)]
        self.low, self.ends = float(finite.min()), (start, end)
        self.high = max(float(finite.max()), self.low + 1e-9 * (1 + abs(self.low)))

    def place(self, value: float) -> float:
        return round(float(np.interp(value, (self.low, self.high), self.ends)), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Return up to six ticks, at steps of 1, 2 or 5 times a power of ten."""
        least = (self.high - self.low) / 5.5
        power = 10.0 ** np.floor(np.log10(least))
        step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= least)
        values = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1)
        return [(self.place(value), f"{value + 0:,.6g}") for value in values]
