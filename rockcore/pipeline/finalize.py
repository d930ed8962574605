"""From fits and scores to a finished run: its model, its tables and its summary."""

from typing import Any

import pandas as pd

from rockcore import schema
from rockcore.analysis.ahead import forecast_ahead
from rockcore.analysis.datasets import compare_datasets, dataset_quality
from rockcore.analysis.evaluation import evaluate
from rockcore.analysis.explanation import explain, validate
from rockcore.analysis.final import FINAL, describe_final, final_model
from rockcore.analysis.results import Results
from rockcore.drilling.examples import some_logs
from rockcore.drilling.tables import place_columns
from rockcore.packing import unpack
from rockcore.pipeline.code_key import library_versions
from rockcore.pipeline.fit import load_outcomes
from rockcore.pipeline.jobs import Plan, Saved
from rockcore.pipeline.validation import validation_rows
from rockcore.store.catalog import Catalog
from rockcore.store.definitions import Definition
from rockcore.store.tables import Tables
from rockcore.study.selection import study_rows
from rockcore.study.snapshot import GROUP


def fit_version(plan: Plan, failed: dict[str, str]) -> Saved:
    """Blend the fits on all rows, and explain the blend."""
    dataset, run = plan.datasets[0], plan.run(failed)
    snapshot, study = dataset.snapshot, dataset.study
    outcomes = load_outcomes(plan.score_job(dataset, [FINAL], failed))[FINAL]
    model = final_model(snapshot, study, outcomes)
    run.put_model(model)
    results = explain(snapshot, model, study.seed)
    results.update(describe_final(outcomes))
    return Saved.of(run, results)


def describe_sources(plan: Plan, failed: dict[str, str]) -> Saved:
    """What the snapshot alone does not show: the rows set aside, the logs, and the cores."""
    study, snapshot = plan.study, plan.datasets[0].snapshot
    tables = Tables(Catalog(plan.store, plan.catalog), plan.scope)
    rejected = tables.read(schema.REJECTED)
    results = Results(
        {}, {schema.REJECTED: rejected[rejected[schema.CAMPAIGN].isin(plan.campaigns)]}
    )
    if study.table in schema.DATASETS and not snapshot.roles.classes:
        keys = [key for key in schema.HOLE_KEY if key in snapshot.rows]
        holes = snapshot.rows[[*keys, GROUP]].drop_duplicates(keys)
        datasets = {
            name: study_rows(rows, study)[0].merge(holes, on=keys)
            for name in schema.DATASETS
            if snapshot.roles.target in (rows := tables.read(name, study.window))
        }
        results.update(dataset_quality(datasets, snapshot.roles.target))
    if study.table in schema.BUILT_IN:
        sites = snapshot.rows.get("site", pd.Series([""])).unique()
        cores, samples = (
            tables.read(name).query("site in @sites", local_dict={"sites": sites})
            for name in ("cores", "samples")
        )
        results.tables |= {
            "cores": cores[place_columns("cores", cores) + list(cores.filter(["ucs_mpa"]))],
            "traces": some_logs(samples, cores),
        }
    return Saved.of(plan.run(failed), results)


def finalize(plan: Plan, failed: dict[str, str], parts: list[Saved]) -> None:
    """Aggregate the scored splits, and write the summary that marks the run as finished."""
    runs = {}
    for dataset in plan.datasets:
        keys = [
            plan.score_job(each, splits, failed).key
            for each, splits in plan.blocks
            if each.name == dataset.name
        ]
        scored = [split for content in plan.store.get_many(keys) for split in unpack(content)]
        snapshot, ahead = dataset.snapshot, None
        if any(split.kind == "final" for split in scored):
            ahead = forecast_ahead(snapshot, scored)
            plan.run(failed).put_past(ahead.past)
        results = evaluate(snapshot, dataset.study, ahead.splits if ahead else scored)
        if ahead:
            results.update(ahead.results)
        runs[dataset.study.table] = snapshot, results
    results, run = runs[plan.study.table][1], plan.run(failed)
    if plan.study.validation:
        results.update(_validated(plan, failed))
    if len(runs) > 1:
        results.update(compare_datasets(runs))
    summary: dict[str, Any] = {}
    parts = [*parts, Saved.of(run, results)]
    for part in parts:
        summary |= part.summary
    summary["tables"] = [name for part in parts for name in part.tables]
    for key in ("notes", "cautions"):
        summary[key] = [sentence for part in parts for sentence in part.summary.get(key, [])]
    summary["notes"] += [
        f"{family} is left out: {why.rstrip('.')}." for family, why in failed.items()
    ]
    provenance = {
        "study": plan.study.model_dump(),
        "snapshot": plan.datasets[0].name,
        "campaigns": plan.campaigns,
        "code": plan.code,
        "libraries": library_versions(),
        "failed": failed,
        "fitting_tasks": len(plan.fits),
    }
    run.finish(summary | provenance)


def _validated(plan: Plan, failed: dict[str, str]) -> Results:
    """Score the finished version, and each family, on the study's validation file."""
    dataset, run = plan.datasets[0], plan.run(failed)
    snapshot, sha256 = (
        dataset.snapshot,
        Definition.load(plan.store, plan.definition).validation_sha256,
    )
    content = plan.store.get(f"originals/{sha256}")
    rows = validation_rows(plan.study.validation, content, snapshot.roles)
    outcomes = load_outcomes(plan.score_job(dataset, [FINAL], failed))[FINAL]
    x = run.model.features.encode(rows)
    members = {name: each.member.predict(x) for name, each in outcomes.items() if each.member}
    known = run.past.knowing(run.model, snapshot) if run.past else None
    return validate(run.model, members, rows, snapshot.roles.target, known)
