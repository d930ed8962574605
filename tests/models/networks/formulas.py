"""Least-squares problems given as formulas, differentiated by the complex step."""

from dataclasses import dataclass, replace

import numpy as np


def batch(*values):
    return np.array(values, float)


@dataclass(frozen=True)
class Formula:
    """`count` copies of the problem y ≈ model(w)."""

    model: object
    y: np.ndarray
    count: int = 1

    def errors(self, w):
        with np.errstate(all="ignore"):
            return self.y - self.model(w)

    def jacobian(self, w):
        with np.errstate(all="ignore"):
            return (
                np.array([self.model(w + nudge).imag for nudge in 1e-50j * np.eye(len(w))]) * 1e50
            )

    def rows(self):
        return batch(*[len(self.y)] * self.count)

    def residuals(self, weights):
        return batch(*map(self.errors, weights))

    def linearise(self, weights):
        return self.residuals(weights), batch(*map(self.jacobian, weights))

    def descent(self, weights):
        residuals, jacobian = self.linearise(weights)
        return residuals, np.matvec(jacobian, residuals)

    def take(self, places):
        return replace(self, count=len(places))


def linear(rows, columns):
    """A noisy linear problem, and its design matrix."""
    rng = np.random.default_rng(0)
    design = rng.normal(size=(rows, columns))
    y = design @ rng.normal(size=columns) + rng.normal(size=rows)
    return Formula(lambda w: design @ w, y), design
