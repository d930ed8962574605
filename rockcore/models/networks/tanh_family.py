"""What `lm`, `br` and `scg` share: from jobs to stacks of tanh networks, and back to fits."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput
from rockcore.models.family import Fit, Job
from rockcore.models.networks.least_squares import Schedule, Trained
from rockcore.models.networks.stack import fit_in_stacks, padded_length, validation_rows
from rockcore.models.networks.tanh_networks import (
    TanhNetworks,
    nguyen_widrow,
    to_dense,
    weight_count,
)

MOST_ROWS = 5_000
MOST_GRAM_PRODUCTS = 2e8  # multiplications in one JᵀJ or JJᵀ
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Stack:
    """Networks of one shape, ready for a trainer."""

    jobs: list[Job]
    networks: TanhNetworks
    validation: TanhNetworks | None
    weights: Floats
    schedule: Schedule

    def setting(self, name: str) -> Floats:
        return np.array([job.settings[name] for job in self.jobs], np.float64)

    def penalty(self) -> Floats:
        """The α in eᵀe + α·wᵀw that matches MATLAB's (1 − reg)·mean(e²) + reg·mean(w²)."""
        reg = self.setting("reg")
        return reg * self.networks.rows() / ((1.0 - reg) * self.weights.shape[1])


@dataclass(frozen=True)
class _Plan:
    training: Job
    validation: Job | None
    units: int
    schedule: Schedule
    note: str

    def shape(self) -> Hashable:
        rows, inputs = self.training.x.shape
        return padded_length(rows), inputs, self.units, self.schedule, self.validation is None


def fit_networks(
    jobs: Sequence[Job],
    train: Callable[[Stack], list[Trained]],
    *,
    jacobian: bool,
    units: Callable[[Job], int] = lambda job: job.settings["hidden_units"],
) -> list[Fit]:
    """Fit a network to each job. `jacobian` says that `train` forms one, which limits size."""

    def size_bytes(plan: _Plan) -> int:
        rows, inputs = plan.training.x.shape
        width = weight_count(inputs, plan.units) if jacobian else inputs + plan.units
        return 32 * width * padded_length(rows)

    plans = [_plan(job, units(job), jacobian) for job in jobs]
    return fit_in_stacks(plans, lambda alike: _fit(alike, train), _Plan.shape, size_bytes)


def _plan(job: Job, wanted: int, jacobian: bool) -> _Plan:
    settings, (all_rows, inputs) = job.settings, job.x.shape
    if wanted < 1:
        raise BadInput(f"hidden_units is {wanted}. A network needs at least 1.")
    if not 0 <= settings.get("reg", 0) < 1:
        raise BadInput(f"reg is {settings['reg']}. Give a share, at least 0 and below 1.")
    rows, units = min(all_rows, MOST_ROWS), wanted
    while jacobian and _gram_products(rows, weight_count(inputs, units)) > MOST_GRAM_PRODUCTS:
        rows, units = (rows, units - 1) if units > 2 else (rows * 9 // 10, units)
    cuts = []
    if units < wanted:
        cuts.append(f"{units} hidden units instead of {wanted}")
    if rows < all_rows:
        cuts.append(f"a random {rows:,} of {all_rows:,} rows")
        job = job.on(np.random.default_rng([job.seed, 2]).choice(all_rows, rows, replace=False))
    note = f"The table is large, so each network has {' and '.join(cuts)}." if cuts else ""
    aside = validation_rows(job, settings.get("validation_share", 0.0))
    limits = {
        field.name: settings[field.name] for field in fields(Schedule) if field.name in settings
    }
    return _Plan(
        job.on(~aside), job.on(aside) if aside.any() else None, units, Schedule(**limits), note
    )


def _gram_products(rows: int, weights: int) -> int:
    return rows * weights * min(rows, weights)


@torch.inference_mode()
@ThreadpoolController().wrap(limits=1)
def _fit(plans: list[_Plan], train: Callable[[Stack], list[Trained]]) -> list[Fit]:
    jobs, units = [plan.training for plan in plans], plans[0].units
    validation = [plan.validation for plan in plans if plan.validation]
    starts = [nguyen_widrow(job.x, units, np.random.default_rng(job.seed)) for job in jobs]
    stack = Stack(
        jobs,
        TanhNetworks.on(jobs, units),
        TanhNetworks.on(validation, units) if validation else None,
        np.stack(starts),
        plans[0].schedule,
    )
    return [
        Fit(to_dense(trained.weights, units), _details(plan, trained))
        for plan, trained in zip(plans, train(stack), strict=True)
    ]


def _details(plan: _Plan, trained: Trained) -> dict[str, Any]:
    details = {
        "hidden_units": plan.units,
        "epochs": len(trained.losses) - 1,
        "loss_curve": _thin(trained.losses),
        **trained.tuned,
    }
    if plan.validation:
        details["validation_curve"] = _thin(trained.validation_losses)
    if plan.note:
        details["note"] = plan.note
    return details


def _thin(curve: Floats) -> list[float]:
    if len(curve) > _CURVE_POINTS:
        curve = curve[np.linspace(0, len(curve) - 1, _CURVE_POINTS).astype(int)]
    return curve.tolist()
