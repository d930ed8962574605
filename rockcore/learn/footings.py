"""What a learner is fitted on top of: part of a law, and a monotone trend in the signed inputs.

Each footing takes its own part out of a job's target, and puts it back into the job's fits.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rockcore.common.arrays import Floats, Mask
from rockcore.learn.search import Search
from rockcore.models.family import Fit, Job
from rockcore.models.predictors.basic import Beside, Predictor, Rescaled, only_columns
from rockcore.models.predictors.laws import LogLaw, OnLaw
from rockcore.models.scaling import Scaler
from rockcore.models.solvers.signed_trend import fit_signed_trend

# With the whole law taken out, a monotone learner could only steepen it. With none, trees would
# have to follow it in steps.
_LAW_SHARE = 0.5
_REACH = 0.25  # of the range of what is left to learn, beyond either end


@dataclass(frozen=True)
class Footing:
    """A part of the target, the scaling of what is left, and what adds the part to a predictor."""

    part: Floats
    scaler: Scaler
    beneath: Callable[[Predictor], Predictor]

    def restore(self, found: Search) -> Search:
        """Return a search of what was left as a search of the whole target."""

        def whole(out_of_fold: Floats) -> Floats:
            return self.part + self.scaler.undo(out_of_fold)

        def whole_fit(fit: Fit) -> Fit:
            predictor = self.beneath(Rescaled(fit.predictor, self.scaler))
            return Fit(predictor, fit.details, whole(fit.out_of_fold))

        return Search(
            [(settings, whole(out_of_fold)) for settings, out_of_fold in found.trials],
            [(error, settings, whole_fit(fit)) for error, settings, fit in found.best],
        )


def on_law(job: Job, law: LogLaw, fitted_on: Mask) -> tuple[Job, Footing]:
    """Take a share of the law out of a job's logarithms. A row with no reading lies on the law."""
    met, inside = job.x[fitted_on][:, law.columns], job.x.copy()
    lowest, highest = met.min(axis=0), met.max(axis=0)
    inside[:, law.columns] = job.x[:, law.columns].clip(lowest, highest)
    by_law = law.predict(job.x)
    part = by_law - (1 - _LAW_SHARE) * law.predict(inside)
    left = np.where(np.isnan(job.y), by_law, job.y) - part
    reach, scaler = _REACH * np.ptp(left), Scaler.fit(left)
    limits = [float(left.min() - reach), float(left.max() + reach)]
    beneath = partial(
        OnLaw, law=law, share=_LAW_SHARE, lowest=lowest, highest=highest, limits=limits
    )
    return replace(job, x=inside, y=scaler.apply(left)), Footing(part, scaler, beneath)


def on_trend(job: Job) -> tuple[Job, Footing]:
    """Take the signed inputs' trend out of a job's target, and those inputs out of its `x`."""
    assert job.directions is not None
    trend, part = fit_signed_trend(job, job.directions)
    free, scaler = np.flatnonzero(job.directions == 0), Scaler.fit(job.y - part)
    left = replace(job, x=only_columns(job.x, free), y=scaler.apply(job.y - part), directions=None)
    return left, Footing(part, scaler, partial(Beside, columns=free, trend=trend))
