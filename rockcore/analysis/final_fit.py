"""The fits on all rows: the version's model, and how each family came to its part in it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rockcore.analysis.repeats import CURVES, search_rows
from rockcore.common.formatting import listed
from rockcore.learn.features import Features
from rockcore.learn.model import Model
from rockcore.learn.recipe import assemble
from rockcore.learn.settings import EFFECTS
from rockcore.learn.splits import Split
from rockcore.study.cross_validation import Fold, Outcome
from rockcore.study.definition import Study
from rockcore.study.snapshot import Snapshot
from rockcore.study.summary import Results

FINAL = Split("final")


def final_model(snapshot: Snapshot, study: Study, fits: Mapping[str, Outcome]) -> Model:
    """Blend the families' fits on all rows into the version's model."""
    members = [outcome.member for outcome in fits.values() if outcome.member]
    out_of_fold = np.array([outcome.out_of_fold for outcome in fits.values()])
    model = assemble(Fold.of(snapshot, FINAL, study).training, members, out_of_fold)
    return replace(model, constants=snapshot.roles.constants)


def describe_final(fits: Mapping[str, Outcome], model: Model) -> Results:
    """Return the searches and loss curves of the fits on all rows, and their notes."""
    curves = [
        (name, curve, step, loss)
        for name, outcome in fits.items()
        for curve in CURVES
        for step, loss in enumerate(outcome.details.get(curve, []))
    ]
    tables = {
        f"final_{name}": pd.DataFrame(rows) for name, rows in search_rows(FINAL, fits).items()
    }
    tables["curves"] = pd.DataFrame(curves, columns=["family", "curve", "step", "loss"])
    notes = [
        f"{name}: {fit.details['note'].rstrip('.')}."
        for name, fit in fits.items()
        if "note" in fit.details
    ]
    return Results({"notes": notes + _knowledge_notes(model.features)}, tables)


def _knowledge_notes(features: Features) -> list[str]:
    """Say which signs and which law a model keeps to."""
    notes = []
    ways = {direction: word for word, direction in EFFECTS.items()}
    if obeyed := [name for name, sign in features.signs.items() if sign.is_obeyed]:
        held = [f"{name} {ways[features.signs[name].direction]} it" for name in obeyed]
        notes.append(f"The prediction keeps to known signs: {listed(held)}.")
    if law := features.law:
        notes.append(f"Beyond the range of the data, the prediction follows {law.name}.")
    return notes
