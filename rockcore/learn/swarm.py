"""Particle swarm optimisation as an Optuna sampler."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

# Clerc's constriction coefficients.
INERTIA = 0.7298
PULL = 1.49618


@dataclass
class _Best:
    loss: float = math.inf
    position: dict[str, float] = field(default_factory=dict)


@dataclass
class _Particle:
    """Each coordinate of its position runs from 0 to 1 over a setting's range."""

    position: dict[str, float] = field(default_factory=dict)
    velocity: dict[str, float] = field(default_factory=dict)
    best: _Best = field(default_factory=_Best)


class ParticleSwarmSampler(BaseSampler):
    """Trial n moves particle n modulo `particles` towards its own best and the swarm's.

    Up to `particles` trials may be open at once. The swarm lives in the sampler, so each study,
    of one objective, needs its own.
    """

    def __init__(self, particles: int = 20, seed: int | None = None) -> None:
        self.particles = particles
        self._rng = np.random.default_rng(seed)
        self._swarm = [_Particle() for _ in range(particles)]
        self._best = _Best()

    # Coordinates move independently, so the search space need not be known beforehand.
    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        particle = self._swarm[trial.number % self.particles]
        if param_name not in particle.position:
            self._place(particle, param_name, self._rng.random())
        else:
            here, velocity = particle.position[param_name], INERTIA * particle.velocity[param_name]
            for best in particle.best, self._best:
                velocity += PULL * self._rng.random() * (best.position.get(param_name, here) - here)
            particle.position[param_name] = min(max(here + velocity, 0.0), 1.0)
            particle.velocity[param_name] = velocity if 0.0 <= here + velocity <= 1.0 else 0.0
        return _Axis.of(param_distribution).value(particle.position[param_name])

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if state != TrialState.COMPLETE or values is None:
            return
        particle = self._swarm[trial.number % self.particles]
        for name, value in trial.params.items():
            axis = _Axis.of(trial.distributions[name])
            if name not in particle.position or axis.value(particle.position[name]) != value:
                self._place(particle, name, axis.coordinate(value))  # the trial was enqueued
        loss = -values[0] if study.direction == StudyDirection.MAXIMIZE else values[0]
        for best in particle.best, self._best:
            if loss < best.loss:
                best.loss = loss
                best.position = {name: particle.position[name] for name in trial.params}

    def _place(self, particle: _Particle, name: str, coordinate: float) -> None:
        particle.position[name] = coordinate
        # At rest, the best particle would spend its next trial on the same point.
        particle.velocity[name] = (self._rng.random() - coordinate) / 2


@dataclass(frozen=True)
class _Axis:
    """A distribution laid over 0 to 1. Each step or choice has a cell around it."""

    distribution: BaseDistribution
    low: float
    high: float
    step: float
    log: bool

    @classmethod
    def of(cls, distribution: BaseDistribution) -> "_Axis":
        if isinstance(distribution, CategoricalDistribution):
            return cls(distribution, 0, len(distribution.choices) - 1, 1, False)
        assert isinstance(distribution, FloatDistribution | IntDistribution)
        return cls(
            distribution,
            distribution.low,
            distribution.high,
            distribution.step or 0,
            distribution.log,
        )

    def value(self, coordinate: float) -> Any:
        start, end = self._ends()
        number = start + coordinate * (end - start)
        if self.log:
            number = math.exp(number)
        if self.step:
            number = self.low + round((number - self.low) / self.step) * self.step
        return self.distribution.to_external_repr(min(max(number, self.low), self.high))

    def coordinate(self, value: Any) -> float:
        start, end = self._ends()
        number = self.distribution.to_internal_repr(value)
        return ((math.log(number) if self.log else number) - start) / (end - start or 1.0)

    def _ends(self) -> tuple[float, float]:
        start, end = self.low - self.step / 2, self.high + self.step / 2
        return (math.log(start), math.log(end)) if self.log else (start, end)
