"""From a study to a version, and perhaps a champion."""

from typing import Literal

from rockcore.flows.base import rock_flow
from rockcore.flows.wording import path_in
from rockcore.pipeline.results import TrainResult
from rockcore.pipeline.train import run as pipeline
from rockcore.pipeline.train.request import TrainRequest
from rockcore.store.objects import Store
from rockcore.tasks.runner import PrefectRunner

Preset = Literal["none", "blast-mwd", "core-ucs", "drilling-ucs", "dynamic-strength"]


@rock_flow("train", lambda form: form.get("name") or form["target"], fans_out=True)
def train(
    target: str,
    name: str = "",
    path: str = "",
    table: str = "",
    site: str = "",
    inputs: str = "",
    ignore: str = "",
    group: str = "",
    order: str = "",
    classes: str = "",
    families: str = "",
    preset: Preset = "none",
    effort: Literal["quick", "standard", "thorough"] = "standard",
    repeats: int = 30,
    seed: int = 0,
    campaign: str = "",
    sheet: str = "",
    trust: str = "",
) -> TrainResult:
    """Start a study, and publish its model if it passes the gate.

    Args:
        target: The column to predict, such as ucs_mpa.
        name: The study's name. By default, the target's.
        path: A file, folder or zip in the store to start from. By default, what has landed.
        table: cores, rounds, df, sdf, ddf or a plain table. By default, the one with the target.
        site: Keep only the rows of these sites, separated by commas.
        inputs: Use only these columns, separated by commas.
        ignore: Leave these columns out, separated by commas.
        group: The column whose rows are held out together. By default, the hole or stretch.
        order: The column that orders the rows, or none. By default, the date, chainage or round.
        classes: The target's classes from best to worst, such as A,B,C; or unordered, or none.
        families: The families to compare, separated by commas, or all.
        preset: Follow one of the four published studies.
        effort: How many families and trials to spend.
        repeats: How often the whole recipe is scored on held-out groups.
        seed: Decides every split and random draw.
        campaign: The campaign of the files. By default, the name of the file or folder.
        sheet: The sheet to read in a workbook.
        trust: Columns whose odd values are right, and no slip, separated by commas.
    """
    store = Store()
    request = TrainRequest.of(
        path_in(store, path) if path else None,
        preset=None if preset == "none" else preset,
        campaign=campaign or None,
        sheet=sheet,
        target=target,
        name=name,
        table=table,
        filter=site and f"site={site}",
        inputs=inputs,
        ignore=ignore,
        trust=trust,
        group=group,
        order=order,
        classes=classes,
        families=families,
        effort=effort,
        repeats=repeats,
        seed=seed,
    )
    with PrefectRunner(store) as runner:
        runner.preload(pipeline.modules_for_fitting([request.study]))
        return pipeline.train(runner, store, pipeline.check_request(runner, store, request))


@rock_flow("retrain", lambda form: form.get("name") or "what changed", fans_out=True)
def retrain(name: str = "") -> list[TrainResult]:
    """Run studies again on the rows that have landed since.

    Args:
        name: The study. By default, every one whose table changed.
    """
    with PrefectRunner(store := Store()) as runner:
        return pipeline.retrain(runner, store, name or None)
