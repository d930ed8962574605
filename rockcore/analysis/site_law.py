"""A version's law beside its records: how well its 95% line holds, and how the version differs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from statistics import NormalDist

import numpy as np
import pandas as pd
import scipy  # which loads `special` only when it is used

from rockcore.analysis.design.effects import effect_warnings
from rockcore.columns.catalogue import meaning, meanings, meanings_by_name
from rockcore.columns.derived import ingredients
from rockcore.common.arrays import Floats, Mask, thinning
from rockcore.common.errors import BadInput
from rockcore.common.formatting import figure, listed
from rockcore.ground.site_law import CONFIDENCE, KUZ_RAM, SiteLaw
from rockcore.learn.inputs import as_numbers
from rockcore.learn.laws import LAW_SOURCES
from rockcore.models.predictors.laws import Law
from rockcore.rows.cells import as_typed
from rockcore.study.runs import Run

MOST_LIMITS = 12
_MOST_COMPARED, _MOST_NAMED = 1_000, 5
_BY_CHANCE = 0.01
_MOST = (0.05, 0.95)  # the quantiles between which nine records in ten lie


@dataclass(frozen=True, eq=False)
class LawOfRun:
    """A law, and the run on whose rows it was fitted."""

    law: Law
    run: Run

    @cached_property
    def _is_used(self) -> Mask:
        snapshot = self.run.snapshot
        given = np.column_stack([as_numbers(snapshot.rows[name]) for name in self.law.inputs])
        return (given > 0).all(axis=1) & (snapshot.recorded > 0)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows that have a reading and all the law's inputs."""
        return self.run.snapshot.rows[self._is_used]

    @cached_property
    def numbers(self) -> Floats:
        """Those rows × the law's inputs."""
        return self.rows[self.law.inputs].to_numpy(float)

    @property
    def readings(self) -> Floats:
        """Their readings, or the limits of those that are not `is_measured`."""
        return self.run.snapshot.recorded[self._is_used]

    @property
    def is_measured(self) -> Mask:
        return self.run.snapshot.censored[self._is_used] == 0

    @property
    def records(self) -> Floats:
        """The measured rows × the law's inputs and the reading."""
        return np.column_stack([self.numbers, self.readings])[self.is_measured]

    @property
    def groups(self) -> int:
        return len(np.unique(self.run.snapshot.groups[self._is_used]))

    @cached_property
    def places(self) -> pd.Series | None:
        """The seismograph of each row or else its site, if the rows name either."""
        roles = self.run.snapshot.roles
        found = meanings(self.rows[[*roles.inputs, roles.target]])
        named = [name for name in found if found[name].quantity == "seismograph"]
        name = next(iter(named), roles.places.get("site"))
        return as_typed(self.rows[name]).fillna("unnamed") if name in self.rows else None

    @cached_property
    def warnings(self) -> list[str]:
        """A sentence for each control that the law has or should have, if its effect is unknown."""
        signed = [*self.law.inputs, *self.run.model.features.signs]
        read = ingredients(signed, self.run.summary.derived)
        return [warning for name, warning in effect_warnings(self.run).items() if name in read]

    def stated(self, limits: Sequence[float] = ()) -> SiteLaw:
        """Return the law with its notes, and its table of charges for some `limits` or examples."""
        law, target = self.law, self.run.summary.target
        unit = meaning(target).unit or ""
        site = SiteLaw.of(law, LAW_SOURCES[law.name], target, unit, self.numbers)
        notes = [*self._basis(site), *self._line(site), self._beside_the_version(site)]
        chosen = limits or site.example_limits(self.readings)
        if self.warnings:
            notes.append("Where an effect is not known, there is no table of charges.")
        elif site.has_distance_and_charge:
            site = site.with_charges(chosen)
        elif site.scaled_range and limits:
            meets = (f"{site.amount(each)} at {figure(site.scaled_at(each), 3)}" for each in chosen)
            notes.append(f"By {site.scaled_name}, the 95% line meets {listed(meets)}.")
        elif limits:
            notes.append("It has no table of charges: `solve` finds what meets a limit.")
        return replace(site, notes=notes)

    def _basis(self, site: SiteLaw) -> list[str]:
        """Say what the law is, and what it rests on."""
        summary, law = self.run.summary, self.law
        spans = dict(site.ranges)
        if site.scaled_range and site.has_distance_and_charge:
            spans[site.scaled_name] = site.scaled_range
        covered = (f"{name} {figure(a, 3)} to {figure(b, 3)}" for name, (a, b) in spans.items())
        lines = [
            f"The law is {site.source}. Its source is quoted from memory.",
            f"The records cover {'; '.join(covered)}.",
        ]
        if silent := int((~self.is_measured).sum()):
            lines.append(f"{silent:,} readings give only a limit, and are fitted as bounds.")
        if law.name == KUZ_RAM[0]:
            lines.append(
                "The exponents are not fitted. A charge per hole or a powder factor that the table "
                "lacks is taken to follow from the other, which changes that one's exponent."
            )
        if law.is_leaning:
            lines.append(
                "The records cannot pin an exponent down, so it is drawn to the usual one."
            )
        found = meanings_by_name([summary.target, *summary.inputs], summary.study.meanings)
        if site.has_distance_and_charge and found[law.inputs[1]].quantity != "charge_per_delay_kg":
            lines.append(
                f"There is no charge per delay, so {law.inputs[1]} stands in for it. The law holds "
                "only for blasts that are timed as these were."
            )
        if [found[name].quantity for name in law.inputs] == ["blast_distance_m"]:
            lines.append("It has no term for the charge, so it holds only for charges like these.")
        return lines

    def _line(self, site: SiteLaw) -> list[str]:
        """Say how wide the scatter is, and how often the 95% line was passed."""
        law = self.law
        is_above = self.is_measured & (self.readings > site.line(site.k_95, self.numbers))
        plain = law.from_log(np.array(law.level + NormalDist().inv_cdf(CONFIDENCE) * law.scatter))
        scatter = (
            f"a factor of {math.exp(law.scatter):.3g} ({law.scatter:.3g} in natural logarithms)"
        )
        return [
            "The first line is the median, and the standard deviation about it is "
            f"{f'{site.scatter:.3g} dB' if site.in_decibels else scatter}.",
            f"{is_above.sum():,} of the {len(self.rows):,} records pass the "
            "95% line. It allows for the doubt of the fit: by the scatter alone, its constant "
            f"would be {figure(float(plain))}.",
            *self._unsafe_places(is_above),
        ]

    def _unsafe_places(self, is_above: Mask) -> list[str]:
        """Name the places whose readings pass the line too often for chance."""
        if self.places is None or self.places.nunique() < 2:
            return []
        counts = pd.Series(is_above).groupby(self.places.to_numpy()).agg(["sum", "size"])
        chances = scipy.special.bdtrc(counts["sum"] - 1, counts["size"], 1 - CONFIDENCE)
        return [
            f"At {name}, {passed:,} of {count:,} pass it, so it is not safe there."
            for name, passed, count in counts[chances < _BY_CHANCE][:_MOST_NAMED].itertuples()
        ]

    def _beside_the_version(self, site: SiteLaw) -> str:
        """Say how far the version's own 95% quantile lies from the line, in the records."""
        at = thinning(len(self.rows), _MOST_COMPARED)
        quantiles = self.run.model.distribution(self.rows.iloc[at]).quantiles([CONFIDENCE])[:, 0]
        line = site.line(site.k_95, self.numbers[at])
        if site.in_decibels:
            gaps, style, relation = quantiles - line, "+.1f", "dB from"
        else:
            gaps, style, relation = quantiles / line, ".2f", "times"
        ends = dict.fromkeys(format(end, style) for end in np.quantile(gaps, _MOST))
        apart = f"{' to '.join(ends)} {relation}"
        others = [name for name in self.run.summary.inputs if name not in site.inputs]
        reads = f", which also reads {listed(others, 5)}" if others else ""
        beyond = "widens further" if self.run.model.features.law else "does not follow the law"
        return (
            f"Predictions and `solve` come from the version{reads}. For nine records in ten its "
            f"95% quantile is {apart} the 95% line, and beyond the records it {beyond}. "
            "Where the two differ, take the more cautious."
        )


def checked_limits(limits: float | Sequence[float] | None) -> list[float]:
    """Return a user's limits in order. Raises BadInput unless they are a few positive numbers."""
    given = [] if limits is None else np.ravel(np.array(limits, object)).tolist()
    if len(given) > MOST_LIMITS or not all(
        isinstance(limit, Real) and 1e-9 < float(limit) < 1e9 for limit in given
    ):
        raise BadInput(
            f"A table of charges takes up to {MOST_LIMITS} limits, each a number above 0 in the "
            f"target's unit; got {listed(map(repr, given))}."
        )
    return sorted({float(limit) for limit in given})
