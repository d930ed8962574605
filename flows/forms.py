"""Flows for the Prefect UI. They work on `ROCKCORE_STORE`, and name files by their place in it.

Prefect makes a form's descriptions from the `Args` of a docstring.
"""

from typing import Any, Literal

from prefect.runtime import flow_run

from rockcore.errors import BadInput
from rockcore.flows import train as training
from rockcore.flows.defining import rock_flow
from rockcore.flows.ingest import land
from rockcore.pipeline.ingest.request import Delivery
from rockcore.store.objects import Store
from rockcore.study.definition import compose, split_names
from rockcore.tasks.notices import link, show_table, show_text
from rockcore.tasks.predict import predict_to_store

Preset = Literal["none", "blast-mwd", "core-ucs", "drilling-ucs", "dynamic-strength"]


@rock_flow("ingest", lambda given: given["path"], fans_out=True)
def ingest(path: str, campaign: str = "", table: str = "", sheet: str = "") -> list[dict[str, Any]]:
    """Add files that lie in the store to its tables.

    Args:
        path: A file, folder or zip in the store, such as uploads/week-12.
        campaign: The campaign. By default, the name of the file or folder.
        table: Where CSV and Excel files go: samples, holes, rounds, cores, or a plain table.
        sheet: The sheet to read in a workbook.
    """
    store = Store()
    delivery = Delivery(
        paths=[store.where(path)],
        campaign=campaign or None,
        table=table or None,
        sheet=sheet or None,
    )
    landings = land(store, delivery)
    if all(file.refused for landed, _ in landings for file in landed.files):
        raise BadInput(landings[0][0].files[0].refused)
    return [summary for _, summary in landings]


@rock_flow("train", lambda given: given.get("name") or given["target"], fans_out=True)
def train(
    target: str,
    name: str = "",
    path: str = "",
    table: str = "",
    site: str = "",
    inputs: str = "",
    ignore: str = "",
    group: str = "",
    families: str = "",
    preset: Preset = "none",
    effort: Literal["quick", "standard", "thorough"] = "standard",
    repeats: int = 30,
    seed: int = 0,
) -> dict[str, Any]:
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
        families: The families to compare, separated by commas, or all.
        preset: Follow one of the four published studies.
        effort: How many families and trials to spend.
        repeats: How often the whole recipe is scored on held-out groups.
        seed: Decides every split and random draw.
    """
    lists = {"inputs": inputs, "ignore": ignore, "families": families}
    options = {
        "target": target,
        "name": name,
        "table": table,
        "group": group,
        "effort": effort,
        "repeats": repeats,
        "seed": seed,
    }
    options |= {key: split_names(text) for key, text in lists.items()}
    options["filter"] = site and {"site": split_names(site)}
    store, study = Store(), compose(None, None if preset == "none" else preset, options)[0]
    delivery = Delivery.for_study(study, [store.where(path)]) if path else None

    return training.train.fn(study, delivery, store.url)


@rock_flow("retrain", lambda given: given.get("name") or "what changed", fans_out=True)
def retrain(name: str = "") -> list[dict[str, Any]]:
    """Run studies again on the rows that have landed since.

    Args:
        name: The study. By default, every one whose table changed.
    """
    return training.retrain.fn(name or None)


@rock_flow("predict", lambda given: given["name"])
def predict(
    name: str, path: str = "", rows: str = "", version: int = 0, confidence: float = 0.9
) -> str:
    """Predict with a study's champion. The result is kept in the store, under predicted/.

    Args:
        name: The study.
        path: A table of inputs, or raw logs, in the store.
        rows: In place of a path, a table pasted as CSV with its headings.
        version: A version other than the champion, which is 0.
        confidence: How often the interval should hold.
    """
    store, key = Store(), f"predicted/{flow_run.id}.csv"
    first_rows, notes = predict_to_store(name, store, path, rows, version or None, confidence, key)
    show_text(
        f"predicted-{name}",
        f"Predictions of {name}",
        notes,
        link("All rows, as CSV", key, store.where(key)),
    )
    show_table(f"predictions-{name}", f"The first predictions of {name}", first_rows)
    return key
