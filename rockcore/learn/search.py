"""Optuna searches of one family, run in step so that their trials are fitted as one batch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, GridSampler, TPESampler

from rockcore.common.arrays import Floats
from rockcore.learn.settings import Sampler
from rockcore.learn.swarm import ParticleSwarmSampler
from rockcore.models.family import BaseFamily, Fit, Job

Space = Mapping[str, BaseDistribution]
_PARTICLES = 20
_TPE_BATCH = 4
_KEPT = 3


@dataclass
class Search:
    """Every trial's settings and inner predictions, and the `best` few with errors and fits."""

    trials: list[tuple[dict[str, Any], Floats]] = field(default_factory=list)
    best: list[tuple[float, dict[str, Any], Fit]] = field(default_factory=list)

    def record(self, settings: dict[str, Any], fit: Fit, job: Job) -> float:
        error = float(np.mean((fit.out_of_fold - job.y) ** 2))
        self.trials.append((settings, fit.out_of_fold))
        if np.isfinite(error):
            self.best = sorted([*self.best, (error, settings, fit)], key=lambda trial: trial[0])
            del self.best[_KEPT:]
        return error


def search(
    family: type[BaseFamily], jobs: Sequence[Job], space: Space, trials: int, sampler: Sampler
) -> list[Search]:
    """Search `space` for each job on its inner folds, starting from the job's own settings."""
    searches = [Search() for _ in jobs]
    if not space or trials == 1:
        for found, job, fit in zip(searches, jobs, family.cross_fit(jobs), strict=True):
            found.record({}, fit, job)
        return searches

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    samplers, counts = zip(
        *(make_sampler(sampler, space, trials, job.seed) for job in jobs), strict=True
    )
    studies, trials = [optuna.create_study(sampler=sampler) for sampler in samplers], counts[0]
    if sampler != "grid":
        for study, job in zip(studies, jobs, strict=True):
            study.enqueue_trial({name: job.settings[name] for name in space})
    batch = {"pso": _PARTICLES, "tpe": _TPE_BATCH, "grid": _PARTICLES}[sampler]
    for done in range(0, trials, batch):
        asked = [
            (number, study.ask(dict(space)))
            for number, study in enumerate(studies)
            for _ in range(min(batch, trials - done))
        ]
        tried = [
            replace(
                jobs[number],
                settings={**jobs[number].settings, **trial.params},
                seed=jobs[number].seed + 1_000 * trial.number,
            )
            for number, trial in asked
        ]
        for (number, trial), job, fit in zip(asked, tried, family.cross_fit(tried), strict=True):
            error = searches[number].record(trial.params, fit, job)
            # A grid needs no answers, and Optuna's can be told its last only inside `optimize`.
            if sampler != "grid":
                studies[number].tell(trial, error if np.isfinite(error) else np.inf)
    return searches


def make_sampler(name: Sampler, space: Space, trials: int, seed: int) -> tuple[BaseSampler, int]:
    """Return a sampler and its number of trials, which a grid decides for itself."""
    if name == "pso":
        return ParticleSwarmSampler(particles=min(_PARTICLES, trials), seed=seed), trials
    if name == "grid":
        grid = _grid(space, trials)
        return GridSampler(grid, seed=seed), math.prod(map(len, grid.values()))
    return TPESampler(seed=seed, n_startup_trials=2 * _TPE_BATCH), trials


def _grid(space: Space, trials: int) -> dict[str, list[Any]]:
    """Return about `trials` points, at least two a setting, at the middles of equal cells."""
    count = max(2, round(trials ** (1 / len(space))))
    middles = (np.arange(count) + 0.5) / count
    grid: dict[str, list[Any]] = {}
    for name, span in space.items():
        if isinstance(span, CategoricalDistribution):
            points = [span.choices[int(share * len(span.choices))] for share in middles]
        else:
            assert isinstance(span, FloatDistribution | IntDistribution)
            low, high = span.low, span.high
            values = low * (high / low) ** middles if span.log else low + (high - low) * middles
            points = (
                values.round().astype(int) if isinstance(span, IntDistribution) else values
            ).tolist()
        grid[name] = list(dict.fromkeys(points))
    return grid
