"""From fits and scores to a finished run: its model, its tables and its summary."""

from typing import Any

from rockcore.analysis.ahead_of_face import forecast_ahead
from rockcore.analysis.datasets import compare_datasets
from rockcore.analysis.evaluation import evaluate
from rockcore.analysis.explanation import explain, validate
from rockcore.analysis.final_fit import FINAL, describe_final, final_model
from rockcore.pipeline.train.code_key import library_versions
from rockcore.pipeline.train.definitions import Definition
from rockcore.pipeline.train.fit import load_outcomes, load_results
from rockcore.pipeline.train.jobs import Plan, Saved
from rockcore.pipeline.train.validation import validation_rows
from rockcore.store.catalog import Catalog
from rockcore.study.summary import Results
from rockcore.tables.conventions import conventions_of


def fit_version(plan: Plan, failed: dict[str, str]) -> Saved:
    """Blend the fits on all rows, and explain the blend."""
    dataset, run = plan.datasets[0], plan.run_without(failed)
    outcomes = load_outcomes(plan.score_job(dataset, [FINAL], failed))[FINAL]
    snapshot = dataset.snapshot_to_explain
    model = final_model(snapshot, dataset.study, outcomes)
    run.put_model(model)
    results = explain(snapshot, model, dataset.study.seed)
    results.update(describe_final(outcomes, model))
    return Saved.of(run, results)


def aggregate(plan: Plan, failed: dict[str, str]) -> Saved:
    """Make the leaderboard and the other tables of the scored splits."""
    runs = {}
    for dataset in plan.datasets:
        jobs = [
            plan.score_job(of_block, splits, failed)
            for of_block, splits in plan.blocks
            if of_block.name == dataset.name
        ]
        batches = [[job] for job in jobs] if dataset.is_long else [jobs]
        scored = [split for batch in batches for block in load_results(batch) for split in block]
        ahead = None
        if any(split.kind == "final" for split in scored):
            ahead = forecast_ahead(dataset.snapshot_to_fit, scored)
            scored = ahead.splits
            plan.run_without(failed).put_past(ahead.past)
        results = evaluate(snapshot := dataset.snapshot_to_evaluate, dataset.study, scored)
        if ahead:
            results.update(ahead.results)
        runs[dataset.study.table] = snapshot, results
    results = runs[plan.study.table][1]
    if len(runs) > 1:
        results.update(compare_datasets(runs))
    return Saved.of(plan.run_without(failed), results)


def finalize(plan: Plan, failed: dict[str, str], parts: list[Saved]) -> None:
    """Score any validation file, and write the summary that marks the run as finished."""
    run, summary = plan.run_without(failed), dict[str, Any]()
    if plan.study.validation:
        parts = [*parts, Saved.of(run, _validated(plan, failed))]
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
    dataset, run = plan.datasets[0], plan.run_without(failed)
    snapshot, sha256 = (
        dataset.snapshot,
        Definition.load(plan.store, plan.definition).validation_sha256,
    )
    content = plan.store.read(f"originals/{sha256}", bytes)
    conventions = conventions_of(Catalog(plan.store), snapshot.roles.table, snapshot.rows)
    rows = validation_rows(plan.study.validation, content, snapshot.roles, conventions)
    outcomes = load_outcomes(plan.score_job(dataset, [FINAL], failed))[FINAL]
    x = run.model.features.encode(rows)
    members = {
        name: outcome.member.predict(x) for name, outcome in outcomes.items() if outcome.member
    }
    known = run.past.knowing(run.model, snapshot) if run.past else None
    return validate(run.model, members, rows, snapshot.roles.target, known)
