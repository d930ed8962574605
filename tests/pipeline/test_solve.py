"""`solve` on simulated records whose truth is known, through each interface."""

import html
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from starlette.testclient import TestClient

from rockcore import BadInput, Project
from rockcore.pipeline.solve import cases
from rockcore.pipeline.solve.limits import read_limits
from rockcore.simulate.tunnel import write_campaign
from rockcore.simulate.vibration import Quarry
from rockcore.web.service import create_service

QUARRY = Quarry()
HOUSES = pd.DataFrame({"House": ["Mill", "Farm", "Gate"], "Distance (m)": [300.0, 450.0, 60.0]})
FACES = pd.DataFrame({"UCS (MPa)": [85.0, 100.0, 115.0]})
ENDS = ["at_least", "at_most"]


def rounds(count=200, choice=0.2):
    """Hard rock gets more charge and breaks less. Overbreak is in proportion to the charge."""
    rng = np.random.default_rng(0)
    ucs = 100 * rng.lognormal(0, 0.3, count)
    charge = 200 * (ucs / 100) ** 0.7 * rng.lognormal(0, choice, count)
    return pd.DataFrame(
        {
            "UCS (MPa)": ucs,
            "Charge (kg)": charge,
            "Overbreak (m3)": true_overbreak(ucs, charge) * rng.lognormal(0, 0.15, count),
            "Pull (m)": 3.5 * (charge / 200 * 100 / ucs) ** 0.3 * rng.lognormal(0, 0.03, count),
        }
    )


def true_overbreak(ucs, charge):
    return 6 * (charge / 200) * (ucs / 100) ** -1.5


def train(site, rows, name, target, study="", **options):
    folder = site.store.url + "-files"
    rows.to_csv(path := f"{folder}-{name}.csv", index=False)
    if study:
        options["study"] = Path(f"{folder}-{name}.toml")
        options["study"].write_text(f'target = "{target}"\n{study}')
    options = {"families": "linear", "repeats": 2} | options
    if not site.train(path, target=target, name=name, table=name, **options).published:
        site.promote(name, 1, "Two repeats are too few for the gate")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Project(tmp_path_factory.mktemp("site") / "store", workers=1)
    readings = QUARRY.readings(240, seed=1)[["Blast", "Distance (m)", "MIC (kg)", "PPV (mm/s)"]]
    train(site, readings, "ppv", "PPV (mm/s)")
    train(site, rounds(), "over", "Overbreak (m3)")
    in_pounds = rounds().rename(columns={"Charge (kg)": "Explosives (lb)"})
    in_pounds["Explosives (lb)"] /= 0.45359237
    train(site, in_pounds, "pull", "Pull (m)")
    train(site, rounds(choice=0.05).drop(columns="UCS (MPa)"), "blind", "Overbreak (m3)")
    return site


def test_the_largest_charge_is_near_the_truth_and_agrees_with_predict(site):
    solved = site.solve(HOUSES, vary="MIC (kg)", limits=["ppv<5"])
    assert list(solved) == [*HOUSES, *ENDS, "in_domain", "note"]
    truth = QUARRY.largest_charge_kg(HOUSES["Distance (m)"], 5)
    ratios = solved["at_most"] / truth
    assert ratios[:2].between(0.8, 1.2).all()
    assert 0.4 < ratios[2] < 1  # far beyond the records, the bounds widen
    assert (solved["at_least"] == 0).all()
    assert solved["in_domain"].tolist() == [True, True, False]
    assert "outside the training range" in solved["note"][2]
    for times, is_safe in ((0.0, True), (1.0, True), (1.011, False)):
        charged = HOUSES.assign(**{"MIC (kg)": times * solved["at_most"]})
        assert ((site.predict("ppv", charged, limit=5)["p_above"] <= 0.05) == is_safe).all()


def test_a_row_is_answered_alike_alone_and_whatever_its_own_charge(site):
    together = site.solve(HOUSES, "MIC", "ppv<5")["at_most"]
    given = HOUSES.assign(**{"MIC (kg)": ["?", None, 9]}).set_axis([7, 7, 3])
    assert site.solve(given, "mic", "ppv <= 5,0")["at_most"].tolist() == together.tolist()
    assert site.solve(HOUSES[1:2], "charge per delay", "5>ppv")["at_most"][1] == together[1]
    assert site.solve(HOUSES[:0], "MIC", "ppv<5").empty


def test_answers_are_in_the_files_unit_and_a_limit_may_have_its_own(site):
    metric = site.solve(HOUSES, "MIC", "ppv<5.08")["at_most"]
    feet = pd.DataFrame({"Distance (ft)": HOUSES["Distance (m)"] / 0.3048, "MIC (lb)": np.nan})
    imperial = site.solve(feet, "MIC (kg)", "ppv < 0.2 in/s")["at_most"]
    assert (imperial * 0.45359237).to_numpy() == pytest.approx(metric, rel=0.011)


def test_the_distance_can_be_solved_for_too(site):
    solved = site.solve(pd.DataFrame({"MIC (kg)": [49.0]}), "distance", "ppv<5").iloc[0]
    assert solved["at_least"] == pytest.approx(300, rel=0.1)
    assert solved["in_domain"]
    assert "no limit sets at_most" in solved["note"]


def test_limits_on_two_studies_share_the_risk_and_a_slack_one_takes_none(site):
    solved = site.solve(FACES, "Charge (kg)", ["over<11", "pull>3.2"])
    assert (solved["at_least"] < solved["at_most"]).all()
    for end in ENDS:
        faces = FACES.assign(**{"Charge (kg)": solved[end], "Explosives (kg)": solved[end]})
        over = site.champion("over").predict_exceedance(faces, 11)
        short = 1 - site.champion("pull").predict_exceedance(faces, 3.2)
        assert (over + short <= 0.05).all()
    truly = 1 - ndtr(np.log(11 / true_overbreak(FACES["UCS (MPa)"], solved["at_most"])) / 0.15)
    assert truly.mean() < 0.075
    alone, slack = (
        site.solve(FACES, "Charge", limits)["at_most"]
        for limits in ("over<9", ["over<9", "pull>1"])
    )
    assert slack.to_numpy() == pytest.approx(alone, rel=0.005)


def test_without_a_law_no_answer_leaves_the_records(site):
    faces = pd.DataFrame({"UCS (MPa)": [70.0, 140.0, 900.0, np.nan]})
    solved = site.solve(faces, "Charge", "over<1000")
    usual = 200 * (faces["UCS (MPa)"][:2] / 100) ** 0.7
    assert (solved["at_most"][:2] / usual).between(1.3, 2).all()
    assert "the records for such rows end there" in solved["note"][0]
    assert solved.loc[2:, ENDS].isna().all(axis=None)
    assert solved["note"][2:].str.startswith("the effect is not known").all()


def test_a_note_says_when_no_value_does(site):
    solved = site.solve(FACES, "Charge", ["over<5", "pull>3.6"])
    assert solved[ENDS].isna().all(axis=None)
    assert (
        solved["note"].str.match(r"no value meets the limits.* for over<5, .* for pull>3.6").all()
    )


def test_a_law_gives_no_charge_without_its_distance(site):
    solved = site.solve(pd.DataFrame({"Distance (m)": [np.nan, 0, -5, 300]}), "MIC", "ppv<5")
    assert solved["at_most"].notna().tolist() == [False, False, False, True]
    assert solved["note"][:3].str.contains("the law needs Distance").all()


def test_confounded_records_give_no_number_and_warn_wherever_a_curve_is_shown(site):
    solved = site.solve(FACES, "Charge", ["blind<100", "pull>1"])
    assert solved[ENDS].isna().all(axis=None)
    assert solved["note"].str.match("the effect is not known: the records of blind").all()
    client, warning = TestClient(create_service(site.store)), "cannot show the effect of Charge"
    for name, is_warned in (("blind", True), ("over", False)):
        query = {"in:Charge (kg)": 200, "in:UCS (MPa)": 100, "vary": "Charge (kg)"}
        assert (warning in client.get(f"/studies/{name}", params=query).text) == is_warned
        assert (warning in client.get(f"/models/{name}/reports/1").text) == is_warned


def test_the_shared_confounded_case_gives_no_number(project, shared_data):
    path = shared_data.parent / "cases" / "design" / "confounded" / "simulated-rounds.csv"
    if not path.exists():
        pytest.skip("The shared cases are not here.")
    train(project, pd.read_csv(path), "over", "overbreak_m3")
    solved = project.solve(path, "explosives_kg", "over<6")
    assert solved[ENDS].isna().all(axis=None)
    assert solved["note"].str.contains("contradict its known sign").all()


def test_a_study_that_never_saw_the_control_vary_promises_nothing(site, project):
    both = site.solve(HOUSES.join(FACES), "MIC", ["ppv<5", "over<9"])
    assert both["note"].str.contains("records of over .* not an input").all()
    train(project, rounds().assign(**{"Charge (kg)": 200.0}), "over", "Overbreak (m3)")
    solved = project.solve(FACES, "Charge", "over<100")
    assert solved["at_most"].isna().all()
    assert solved["note"].str.contains("did not vary").all()


@pytest.mark.parametrize("is_derived", [False, True])
def test_a_powder_factor_follows_the_charge(project, is_derived):
    rows = rounds().assign(**{"Volume (m3)": np.random.default_rng(1).uniform(250, 400, 200)})
    rows["Charge (kg)"] *= rows["Volume (m3)"] / 320
    inputs = ["UCS (MPa)", "Powder factor (kg/m3)"]
    if is_derived:
        study = '[columns]\n"Powder factor (kg/m3)" = "`Charge (kg)` / `Volume (m3)`"'
    else:
        rows["Powder factor (kg/m3)"] = (rows["Charge (kg)"] / rows["Volume (m3)"]).round(2)
        study, inputs = "", [*inputs, "Charge (kg)", "Volume (m3)"]
    train(project, rows, "over", "Overbreak (m3)", study, inputs=inputs)
    faces = pd.DataFrame({"UCS (MPa)": 100.0, "Volume (m3)": [280, 360]})
    solved = project.solve(faces, "Charge", "over<9")
    truth = 200 * 9 / 6 / np.exp(1.645 * 0.15) * faces["Volume (m3)"] / 320
    assert solved["at_most"].to_numpy() == pytest.approx(truth, rel=0.15)
    assert solved["note"].str.contains("Powder factor .* follows").all() != is_derived
    assert not solved["note"].str.contains("no sign").any()


def test_an_earlier_round_in_the_file_counts_by_its_own_charge(project):
    rows = rounds().assign(Round=np.arange(1, 201))
    rows["Overbreak (m3)"] *= np.exp(0.3 * np.sin(rows["Round"] / 9))
    train(project, rows, "over", "Overbreak (m3)", order="Round")
    assert project.champion("over").known
    file = pd.DataFrame({"Round": [201, 202], "UCS (MPa)": 100.0, "Charge (kg)": [200.0, np.nan]})

    def at_most(measured):
        return project.solve(file.assign(**{"Overbreak (m3)": measured}), "Charge", "over<9")[
            "at_most"
        ]

    calm, rough = at_most([5.0, np.nan]), at_most([8.0, 1.0])
    assert calm[0] == rough[0]
    assert calm[1] > rough[1]
    charged = file.assign(**{"Charge (kg)": [200.0, rough[1]], "Overbreak (m3)": [8.0, np.nan]})
    assert 0.01 < project.predict("over", charged, limit=9)["p_above"][1] <= 0.05


@pytest.mark.parametrize("table", ["rounds", "sdf"])
def test_logs_get_one_answer_for_each_round(project, tmp_path, table):
    size = {"holes_per_round": 3, "log_format": "boomer"}
    write_campaign(past := tmp_path / "past", 1, 60, **size)
    write_campaign(later := tmp_path / "later", 61, 3, **size)
    # A trial: the crew varies the charge at random, and the overbreak follows.
    blasts = pd.read_csv(path := next(past.glob("*-blasts.csv")))
    trial = np.random.default_rng(0).lognormal(0, 0.5, 60)
    blasts["explosives_kg"] *= trial
    blasts["excavated_volume_m3"] += (
        blasts["excavated_volume_m3"] - blasts["planned_volume_m3"]
    ) * (trial - 1)
    blasts.to_csv(path, index=False)
    inputs = ["explosives_kg", "penetration_rate_m_min_mean"] if table == "sdf" else None
    options = {"table": table, "inputs": inputs, "families": "linear", "repeats": 2}
    if not project.train(past, target="overbreak_m3", name="over", **options).published:
        project.promote("over", 1, "To try it")
    assert "explosives_kg" in project.champion("over").inputs
    assert project.solve(later, "charge", "over<10")["round"].tolist() == [
        "R0061",
        "R0062",
        "R0063",
    ]
    rows = project.table(table).drop(columns="overbreak_m3").query("round > 'R0050'")
    solved = project.solve(rows, "charge", "over<10").dropna(subset="at_most")
    assert solved["round"].nunique() > 5
    assert (solved.groupby("round")["at_most"].nunique() == 1).all()
    charged = rows.loc[solved.index].assign(explosives_kg=solved["at_most"])
    assert (project.predict("over", charged, limit=10, by_round=True)["p_above"] < 0.051).all()


def test_every_interface_gives_the_same_range(site, rockcore, tmp_path):
    rows = pd.concat([HOUSES, pd.DataFrame({"House": ["=Unknown"]})], ignore_index=True)
    expected = site.solve(rows, "MIC", "ppv<5", 0.9)["at_most"].to_numpy()
    rows.to_csv(path := tmp_path / "houses.csv", index=False, sep=";", decimal=",")
    ran = rockcore("solve --vary MIC --limit ppv<5 --confidence 0.9 --store", site.store.url, path)
    assert "in kg" in ran.err
    client = TestClient(create_service(site.store))
    query = {"vary": "MIC", "limit": "ppv<5", "confidence": 0.9}
    as_json = client.post(
        "/solve",
        params=query,
        content=rows.to_json(orient="records"),
        headers={"content-type": "application/json"},
    )
    as_csv = client.post("/solve", params=query, content=path.read_bytes())
    for answers in (
        pd.read_csv(io.StringIO(ran.out)),
        pd.read_csv(io.StringIO(as_csv.text)),
        pd.DataFrame(as_json.json()["answers"]),
        site.solve(path, "MIC", ["ppv<5"], 0.9),
    ):
        np.testing.assert_array_equal(answers["at_most"].to_numpy(float), expected)
    typed = {"study": "ppv", "most:ppv": "5", "in:Distance (m)": "300", "vary": "MIC (kg)"}
    assert f"{expected[0]:g} kg" in client.get("/design", params=typed | {"confidence": 0.9}).text
    refused = client.get("/design", params=typed | {"most:ppv": "<b>five"})
    assert refused.status_code == 422
    assert "<b>five" not in refused.text
    assert "is not a limit" in html.unescape(refused.text)
    assert (
        "no study 'pvv'" in client.post("/solve?vary=MIC&limit=pvv<5", json=[{}]).json()["detail"]
    )


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("ppv ≤ 5", "ppv<5"),
        ("'pull>=3,2'", "pull>3.2"),
        ("ppv=<.5", "ppv<0.5"),
        ("ppv＜0,125", "ppv<0.125"),
        ("north ppv-2 > −1e2", "north ppv-2>-100"),
        ("4>pull>3", "pull<4 pull>3"),
        ("2024<5", "2024<5"),
    ],
)
def test_limits_are_read_as_people_type_them(text, read):
    assert " ".join(map(str, read_limits(text))) == read


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": "ppv"}, "put it in quotes"),
        ({"limits": "ppv=5"}, "not a limit"),
        ({"limits": "ppv<nan"}, "not a limit"),
        ({"limits": "ppv<1,500"}, "1500 or 1.500"),
        ({"limits": "ppv<5 kg"}, "cannot be converted"),
        ({"limits": ["ppv<5", "ppv>6"]}, "no room"),
        ({"limits": []}, "from 1 to 12 limits"),
        ({"limits": "pvv<5"}, "Did you mean 'ppv'"),
        ({"vary": "House"}, "no input of ppv named 'House'"),
        ({"vary": "MIC (m)"}, "cannot be converted"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"confidence": 0.05}, "from 0.5"),
        ({"rows": FACES}, "no column 'Distance"),
        ({"rows": pd.DataFrame({"Distance (m)": np.ones(cases.MOST_ROWS + 1)})}, "limit is 20,000"),
    ],
)
def test_a_bad_question_is_refused(site, options, message):
    with pytest.raises(BadInput, match=message):
        site.solve(**{"rows": HOUSES, "vary": "MIC", "limits": "ppv<5"} | options)


def test_held_ground_gets_no_number(project, tmp_path):
    columns = ["Blast", "Distance (m)", "MIC (kg)", "PPV (mm/s)"]
    train(project, QUARRY.readings(40)[columns], "ppv", "PPV (mm/s)")
    slipped = QUARRY.readings(10, first_blast=41)[columns]
    slipped["PPV (mm/s)"] *= 100
    slipped.to_csv(tmp_path / "slipped.csv", index=False)
    project.ingest(tmp_path / "slipped.csv", table="ppv")
    project.retrain("ppv")
    solved = project.solve(
        pd.DataFrame({"Blast": ["B0045", "B0099"], "Distance (m)": 400}), "MIC", "ppv<5"
    )
    assert solved["at_most"].notna().tolist() == [False, True]
    assert "which is held" in solved["note"][0]
