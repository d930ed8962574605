"""Simulated seismograph records of a quarry, whose law is known and so gives the true answers."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rockcore.common.arrays import Floats
from rockcore.simulate.lab import scatter

# East and north of the middle of the pit, in metres.
MONITORS = {
    "Mill House": (420.0, 60.0),
    "Hill Farm": (-380.0, 520.0),
    "School": (150.0, -900.0),
    "Pit edge": (-290.0, -80.0),
}
_PIT_HALF_WIDTH_M = 200.0
_USUAL_CHARGE_KG, _CHARGE_SCATTER = 60.0, 0.5
_FIRST_DAY = pd.Timestamp("2025-01-06")


@dataclass(frozen=True)
class Quarry:
    """A simulated quarry, where PPV is `k_mm_s` × (distance / charge^`root`)^−`exponent`.

    Attributes
    ----------
    k_mm_s, exponent, root
        The law of the median PPV, with distance in m and charge per delay in kg.
    blast_scatter, reading_scatter
        The standard deviations of ln PPV: what all readings of a blast share, and each one's own.
    air_db, air_db_per_decade, air_scatter_db
        Overpressure at a cube-root scaled distance of 1, its fall over a tenfold distance, and its
        standard deviation. Half of that variance is shared by the readings of a blast.

    Examples
    --------
    >>> Quarry().readings(blasts=240).shape
    (720, 10)
    >>> Quarry().largest_charge_kg([300, 600], limit_mm_s=5).round()
    array([ 49., 196.])
    """

    k_mm_s: float = 1140.0
    exponent: float = 1.6
    root: float = 0.5
    blast_scatter: float = 0.25
    reading_scatter: float = 0.25
    air_db: float = 165.0
    air_db_per_decade: float = 24.0
    air_scatter_db: float = 3.0

    @property
    def scatter(self) -> float:
        """The standard deviation of ln PPV for one reading of a new blast."""
        return float(np.hypot(self.blast_scatter, self.reading_scatter))

    def median_mm_s(self, distance_m: ArrayLike, charge_kg: ArrayLike) -> Floats:
        """Return the PPV that half of all readings pass."""
        scaled = np.asarray(distance_m, float) / np.asarray(charge_kg, float) ** self.root
        return self.k_mm_s * scaled**-self.exponent

    def median_db(self, distance_m: ArrayLike, charge_kg: ArrayLike) -> Floats:
        """Return the air overpressure that half of all readings pass."""
        scaled = np.asarray(distance_m, float) / np.cbrt(np.asarray(charge_kg, float))
        return self.air_db - self.air_db_per_decade * np.log10(scaled)

    def chance_above(
        self, distance_m: ArrayLike, charge_kg: ArrayLike, limit_mm_s: float
    ) -> Floats:
        """Return the true chance that a reading passes a limit."""
        from scipy.special import ndtr  # slow to import

        return ndtr(np.log(self.median_mm_s(distance_m, charge_kg) / limit_mm_s) / self.scatter)

    def largest_charge_kg(
        self, distance_m: ArrayLike, limit_mm_s: float, confidence: float = 0.95
    ) -> Floats:
        """Return the true largest charge per delay that keeps a reading within a limit."""
        margin = np.exp(NormalDist().inv_cdf(confidence) * self.scatter)
        of_one_kg = margin * self.median_mm_s(distance_m, 1.0)
        return (limit_mm_s / of_one_kg) ** (1 / (self.exponent * self.root))

    def readings(
        self,
        blasts: int = 240,
        seed: int = 0,
        *,
        monitors: int = 3,
        follows_distance: float = 0.0,
        first_blast: int = 1,
    ) -> pd.DataFrame:
        """Simulate a table with a row for each blast and seismograph.

        Parameters
        ----------
        blasts : int
            The number of blasts, one every other day.
        seed : int
            The same seed gives the same table.
        monitors : int
            How many of the four `MONITORS` record each blast. The last is close to the pit.
        follows_distance : float
            From 0, where charges are chosen with no regard to distance, to 1, where each is set by
            the distance to the first house alone, as by a rule of scaled distance.
        first_blast : int
            The number of the first blast, for a table that follows another.
        """
        rng = np.random.default_rng([seed, first_blast])
        names = list(MONITORS)[:monitors]
        places = rng.uniform(-_PIT_HALF_WIDTH_M, _PIT_HALF_WIDTH_M, (blasts, 1, 2))
        distance_m = np.linalg.norm(places - [MONITORS[name] for name in names], axis=2).round()
        by_rule = (distance_m[:, :1] / np.hypot(*MONITORS[names[0]])) ** 2
        by_choice = scatter(rng, _CHARGE_SCATTER * np.sqrt(1 - follows_distance**2), (blasts, 1))
        charge_kg = (_USUAL_CHARGE_KG * by_rule**follows_distance * by_choice).round(1)
        ppv = self.median_mm_s(distance_m, charge_kg) * scatter(
            rng, self.blast_scatter, (blasts, 1)
        )
        ppv *= scatter(rng, self.reading_scatter, ppv.shape)
        air_noise = (rng.normal(size=(blasts, 1)) + rng.normal(size=ppv.shape)) / np.sqrt(2)
        air_db = self.median_db(distance_m, charge_kg) + self.air_scatter_db * air_noise
        frequency_hz = 400 * distance_m**-0.5 * scatter(rng, 0.25, ppv.shape)
        total_kg = charge_kg * rng.integers(15, 60, (blasts, 1))
        number = np.repeat(np.arange(blasts) + first_blast, len(names))
        return pd.DataFrame(
            {
                "Site": "simulated-quarry",
                "Blast": [f"B{each:04d}" for each in number],
                "Date": _FIRST_DAY + pd.to_timedelta(2 * (number - 1), "D"),
                "Monitor": names * blasts,
                "Distance (m)": distance_m.ravel(),
                "MIC (kg)": np.repeat(charge_kg, len(names)),
                "Total charge (kg)": np.repeat(total_kg.round(), len(names)),
                "PPV (mm/s)": [float(f"{value:.3g}") for value in ppv.ravel()],
                "Frequency (Hz)": frequency_hz.ravel().round(1),
                "Air overpressure (dB)": air_db.ravel().round(1),
            }
        )
