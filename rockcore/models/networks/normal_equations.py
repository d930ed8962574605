"""The damped normal equations of a batch of least-squares problems.

The factorisations go to LAPACK one matrix at a time: at these sizes that is two to three times
as fast as torch's batched routines, and a problem's result cannot depend on its neighbours.
"""

import numpy as np
from scipy.linalg import blas, lapack

from rockcore.common.arrays import Floats, Ints


class NormalEquations:
    """Holds JᵀJ or, where rows are fewer than weights, JJᵀ. `jacobians` are transposed."""

    def __init__(self, jacobians: Floats, residuals: Floats, weights: Floats) -> None:
        self._jacobians, self._residuals, self._weights = jacobians, residuals, weights
        self._dual = jacobians.shape[2] < jacobians.shape[1]
        self._grams = [blas.dsyrk(1.0, j.T, trans=not self._dual, lower=True) for j in jacobians]
        self._pull = np.matvec(jacobians, residuals)
        if self._dual:
            self._pushed = np.vecmat(weights, jacobians)

    def downhill(self, penalty: Floats) -> Floats:
        """Return Jᵀe − penalty·w, the direction in which each objective falls fastest."""
        return self._pull - penalty[:, None] * self._weights

    def steps(self, places: Ints, penalty: Floats, damping: Floats) -> Floats:
        """Return the weights' steps for the problems at `places`; NaN where one is singular.

        A step is (JᵀJ + (penalty + damping)·I)⁻¹(Jᵀe − penalty·w).
        """
        shift = penalty + damping
        if not self._dual:
            return self._solve(places, shift, self.downhill(penalty))
        decay = (penalty / shift)[:, None]  # at most 1, so tiny damping loses no accuracy
        mix = self._solve(places, shift, self._residuals + decay * self._pushed)
        return np.matvec(self._jacobians[places], mix) - (decay * self._weights)[places]

    def effective_parameters(self, penalty: Floats) -> Floats:
        """Return γ = Σ λ/(λ + penalty) over JᵀJ's eigenvalues λ, by a trace, which costs less."""
        gamma = np.full(len(penalty), np.nan)
        for place, shift in enumerate(penalty.tolist()):
            factor, failed = lapack.dpotrf(
                self._shifted(place, shift), lower=True, overwrite_a=True
            )
            if not failed:
                inverse, failed = lapack.dtrtri(factor, lower=True, overwrite_c=True)
            if not failed:
                entries = inverse.ravel("F")
                gamma[place] = len(factor) - shift * (entries @ entries)
        return gamma

    def _solve(self, places: Ints, shift: Floats, right: Floats) -> Floats:
        solved = np.empty((len(places), right.shape[1]))
        for number, place in enumerate(places.tolist()):
            system = self._shifted(place, shift[place])
            _, found, failed = lapack.dposv(system, right[place], lower=True, overwrite_a=True)
            solved[number] = np.nan if failed else found
        return solved

    def _shifted(self, place: int, shift: float) -> Floats:
        system = self._grams[place].copy("F")
        system.ravel("F")[:: len(system) + 1] += shift
        return system
