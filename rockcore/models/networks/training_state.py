"""What each network keeps while Adam trains it: its rows, its random draws and its errors."""

from math import ceil, inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rockcore.models.family import Job
from rockcore.models.networks.stack import validation_rows

Singles = NDArray[np.float32]

_LEAST_GAIN = 1e-4  # of the target's variance; a smaller gain does not renew patience
_SHORT_EPOCH_ROWS = 4096
_CURVE_POINTS = 100


class TrainingState:
    """The plan and the progress of one job.

    Attributes
    ----------
    rows, validation
        Training and validation rows, each (inputs + target, row). Where none can be set aside,
        `validation` is the training rows.
    steps, batch_rows
        An epoch is `steps` batches of `batch_rows`. The steps follow from the job's size, not
        from how its groups happened to split, so that a table's folds share a stack.
    """

    def __init__(self, job: Job) -> None:
        self.settings = settings = job.settings
        self.rng = np.random.default_rng([job.seed, 2])
        table = np.vstack([job.x.T, job.y]).astype(np.float32)
        aside = validation_rows(job, settings["validation_share"])
        self.validated = bool(aside.any())
        self.rows: Singles = table[:, ~aside]
        self.validation: Singles = table[:, aside] if self.validated else self.rows

        expected = ceil(len(job.y) * (1 - settings["validation_share"]))
        budget, epochs = settings["most_rows_seen"] or inf, settings["epochs"]
        epoch_rows = min(expected, max(budget / epochs, _SHORT_EPOCH_ROWS))
        self.steps: int = ceil(epoch_rows / settings["batch_size"])
        wanted = settings["batch_size"] if self.steps == 1 else ceil(epoch_rows / self.steps)
        self.batch_rows: int = min(wanted, self.rows.shape[1])
        self.full_batch = self.steps == 1 and self.batch_rows == self.rows.shape[1]
        self.epochs: int = ceil(min(epochs, budget / epoch_rows))
        self.shortened = epoch_rows < expected
        if self.shortened:
            self.validation = self.rng.permutation(self.validation, axis=1)[
                :, : ceil(epoch_rows / 4)
            ]

        self.losses: list[float] = []
        self.validation_losses: list[float] = []
        self.best_loss, self.best_epoch, self.waited = inf, 0, 0

    def batches(self) -> Singles:
        """Return the next epoch as (inputs + target, step, row): a shuffle, cut or repeated."""
        if self.full_batch:
            return self.rows[:, None]
        order = self.rng.permutation(self.rows.shape[1])
        order = order.take(np.arange(self.steps * self.batch_rows), mode="wrap")
        return self.rows.take(order.reshape(self.steps, -1), axis=1)

    def record(self, loss: float, validation_loss: float) -> bool:
        """Note an epoch's mean squared errors, and say whether it is the best so far."""
        self.losses.append(loss)
        self.validation_losses.append(validation_loss)
        self.waited = 0 if validation_loss < self.best_loss - _LEAST_GAIN else self.waited + 1
        if validation_loss < self.best_loss:
            self.best_loss, self.best_epoch = validation_loss, len(self.losses)
        return self.best_epoch == len(self.losses)

    @property
    def finished(self) -> bool:
        return self.waited >= self.settings["patience"] or len(self.losses) >= self.epochs

    def details(self) -> dict[str, Any]:
        epochs = len(self.losses)
        shown = np.linspace(0, epochs - 1, min(epochs, _CURVE_POINTS)).round().astype(int).tolist()
        details: dict[str, Any] = {"epochs": epochs, "best_epoch": self.best_epoch}
        details["loss_curve"] = [self.losses[epoch] for epoch in shown]
        if self.validated:
            details["validation_curve"] = [self.validation_losses[epoch] for epoch in shown]
        if self.shortened or epochs == self.epochs < self.settings["epochs"]:
            details["note"] = (
                f"To bound the work, a network trained for {epochs} epochs on "
                f"{self.steps * self.batch_rows:,} rows each, drawn afresh from its "
                f"{self.rows.shape[1]:,}. Raise most_rows_seen to train longer."
            )
        return details
