"""A study whose target is a class, from its first files to its forecasts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import BadInput, load_champion
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from tests.study.examples import snapshot_of

QUICK = {"families": "discriminant", "repeats": 5}
CORES = lab.cores(180)[["hole", "porosity_pct", "bulk_density_g_cm3", "vp_m_s", "rock_type"]]


def graded(cores, names):
    grades = pd.cut(-cores["ucs_mpa"], [-np.inf, -110, -60, 0], labels=names)
    return cores[["hole", "porosity_pct", "vp_m_s"]].assign(grade=np.asarray(grades))


def train(project, rows, target, **options):
    rows.to_csv("first.csv", index=False)
    return project.train("first.csv", target=target, name="s", **QUICK | options)


def retrain(project, rows):
    rows.to_csv("later.csv", index=False)
    project.ingest("later.csv", table="s")
    return project.retrain("s")


def test_a_text_target_is_learned_listed_and_predicted(project, rockcore):
    typed = CORES["rock_type"].mask(CORES.index % 5 == 0, CORES["rock_type"].str.upper() + " ")
    typed[CORES["hole"] == CORES["hole"][0]] = "Fault gouge"
    run = train(project, CORES.assign(rock_type=typed), "rock_type", families="discriminant,lm")
    assert run.published
    assert run.classes == sorted({*CORES["rock_type"], "Fault gouge"}, key=str.casefold)
    assert any("too few groups" in each and "Fault gouge (1)" in each for each in run.cautions)
    assert "it predicts numbers" in run.failed["lm"]
    board = run.leaderboard.set_index("family")
    assert {"brier", "log_loss", "accuracy", "balanced_accuracy"} <= set(board)
    assert board.loc["mean", "brier"] == pytest.approx(
        1 - np.square(typed.str.strip().str.lower().value_counts(normalize=True)).sum(), abs=0.02
    )
    brier = board.loc["blend", "brier"]
    assert rockcore("models --json").json[0]["brier"] == brier
    assert all(f"{brier:.4g}" in said for said in (run.reason, rockcore("models s").out))
    assert "Confusion matrix" in Path(run.report).read_text("utf-8")

    new = lab.cores(40, seed=1)
    new.drop(columns="rock_type").to_csv("new.csv", index=False)
    rows, champion = rockcore("predict s new.csv --report page.html").rows, load_champion("s")
    chances = [f"p_{name}" for name in run.classes]
    ours = ["predicted", "probability", "plausible", *chances, "in_domain", "note"]
    assert rows.columns.tolist()[-len(ours) :] == ours
    assert (rows["predicted"] == new["rock_type"]).mean() > 0.7
    assert champion.predict(new).tolist() == rows["predicted"].tolist()
    assert champion.predict_proba(new) == pytest.approx(rows[chances].to_numpy())
    sets = ["|".join(np.compress(each, champion.classes)) for each in champion.predict_set(new)]
    assert sets == rows["plausible"].tolist()


def test_shuffled_labels_publish_nothing(project):
    shuffled = np.random.default_rng(0).permutation(CORES["rock_type"])
    run = train(project, CORES.assign(rock_type=shuffled), "rock_type")
    assert (run.published, run.champion) == (False, None)


def test_a_new_class_is_new_rock_and_a_shuffled_campaign_is_held(project):
    train(project, CORES, "rock_type")
    more = lab.cores(36, seed=1)[CORES.columns]
    run = retrain(project, more.assign(rock_type="coal", bulk_density_g_cm3=1.3))
    assert (run.published, run.held, run.classes[0]) == (True, {}, "coal")
    assert run.field["brier"] > 1
    more = lab.cores(36, seed=2)[CORES.columns]
    more.assign(rock_type=more["rock_type"].to_numpy()[::-1]).to_csv("mixed.csv", index=False)
    project.ingest("mixed.csv", table="s")
    assert list(project.retrain("s").held) == ["mixed"]


def test_numbered_classes_ask_and_then_keep_their_order(project):
    rows = graded(lab.cores(180), [1, 2, 3])
    with pytest.raises(BadInput, match=r'Is it a class\? If so, give `classes=\["1", "2", "3"\]`'):
        train(project, rows, "grade")
    with pytest.raises(BadInput, match=r"first\.csv, line \d+: grade is '3', which is not in"):
        train(project, rows, "grade", classes=[1, 2])
    run = train(project, rows, "grade", classes=[1, 2, 3], families="ordinal")
    assert run.published
    assert run.leaderboard["rps"].is_monotonic_increasing
    predicted = project.predict("s", rows)
    assert set(predicted["plausible"]) <= {"1", "2", "3", "1|2", "2|3", "1|2|3"}
    assert (predicted["cautious"] == predicted["plausible"].str[-1]).all()
    later = graded(lab.cores(24, seed=1), [1, 0, 3])
    assert retrain(project, later).classes == ["0", "1", "2", "3"]


def test_what_a_few_whole_numbers_are_taken_for():
    rows = graded(lab.cores(60), [1, 2, 3])
    assert snapshot_of(rows, target="grade", classes="none").roles.classes == []
    assert snapshot_of(rows.rename(columns={"grade": "bolts_kg"}), target="bolts_kg").y.min() == 1
    roles = snapshot_of(rows, target="grade", classes="unordered").roles
    assert (roles.classes, roles.classes_ordered) == (["1", "2", "3"], False)
    assert snapshot_of(rows.assign(grade=rows["grade"] > 1), target="grade").roles.classes
    with pytest.raises(BadInput, match="line 3: the target 'ucs_mpa' holds text such as 'broke'"):
        snapshot_of(lab.cores(60).assign(ucs_mpa=[*"123", "broke", *"12" * 28]))
    with pytest.raises(BadInput, match="a name or a remark"):
        snapshot_of(lab.cores(40), target="specimen")


@pytest.mark.parametrize("column", ["code", "score", "bulk_density_g_cm3"])
def test_a_code_or_a_band_gives_a_class_away_but_a_clear_difference_does_not(project, column):
    rng = np.random.default_rng(0)
    score = rng.normal(size=len(CORES))
    is_poor = score < -0.3
    inputs = {
        "code": np.where(is_poor, "x", "y"),
        "score": score,
        "bulk_density_g_cm3": np.where(is_poor, 1.4, 2.6) + rng.normal(0, 0.05, len(score)),
    }
    rows = CORES[["hole", "vp_m_s"]].assign(
        **{column.replace("code", "zone"): inputs[column]}, ground=np.where(is_poor, "poor", "fair")
    )
    run = train(project, rows, "ground")
    assert run.published == (column == "bulk_density_g_cm3")
    assert run.published or f"given away by {rows.columns[2]}" in run.reason


def test_a_tunnels_next_round_gets_a_class_beside_its_charge(project, rockcore):
    write_campaign(Path("month"), 1, 45, holes_per_round=2)
    write_campaign(Path("next"), 46, 1, holes_per_round=2, records=False)
    project.ingest("month")
    for target, family in (("support_class", "discriminant"), ("explosives_kg", "linear")):
        run = project.train(table="sdf", target=target, families=family, repeats=5)
        if not run.published:
            project.promote(target, run.version)
    assert project.retrain("support_class").rock_changes["changes"] > 0
    project.ingest("next")
    forecasts = rockcore("export predictions").rows.groupby("study")
    assert set(forecasts.get_group("support_class")["predicted"]) <= set("ABC")
    assert pd.to_numeric(forecasts.get_group("explosives_kg")["predicted"]).gt(0).all()
    assert pd.read_parquet("rockcore-store/tables/predictions")["predicted"].dtype.kind == "f"

    holes = project.predict("support_class", "next")
    ((_, answer),) = project.predict("support_class", "next", by_round=True).iterrows()
    assert answer["probability"] == pytest.approx(holes.filter(regex="^p_").mean().max())
    assert "last record: round R0045" in answer["note"]
    said = rockcore("predict support_class next --report page.html").err
    assert f"Round R0046: support_class is {answer['predicted']}, as the mean of" in said
    assert f"The probability of {answer['predicted']} is {answer['probability']:.0%}." in said


def test_the_norwegian_tunnels_are_forecast_better_than_by_the_last_round(project, shared_data):
    run = project.train(shared_data / "drives" / "norway-rock-types.csv", target="Rock", **QUICK)
    ahead = run.protocols["ahead"]
    assert ahead["brier"] < ahead["brier_of_moving_average"] < ahead["brier_of_previous"]
    assert ahead["coverage"] > 0.85
    assert run.rock_changes["false_alarms"] < 0.1 * run.rock_changes["steady_rounds"]
