"""From a simulated AGS file, whose true factors are known, to all that is made of it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import BadInput, Project, read_table
from rockcore.ground.suggestion import Specimens, _covariance, pick
from rockcore.simulate.investigation import write_investigation

CASES = Path(__file__).parents[1] / "cases/ground"
TRUE_FACTORS = {"sandstone": 17, "dolerite": 22, "mudstone": 13}


@pytest.fixture(scope="module")
def ags(tmp_path_factory):
    return write_investigation(tmp_path_factory.mktemp("ground") / "simulated.ags")


@pytest.fixture(scope="module")
def site(ags):
    project = Project(ags.parent / "store", workers=1)
    project.train(ags, target="ucs_mpa", name="ucs", families=["linear", "equation"], repeats=5)
    return project


def test_the_equation_recovers_each_rocks_factor(site, rockcore):
    found = rockcore("equation ucs --json --store", site.store.url).json
    assert (found["form"], found["formula"]) == ("proportional", "ucs_mpa = k × is50_mpa")
    cores = site.table("cores")
    assert found["n"] == len(cores)
    for rock in found["rocks"][:-1]:
        own = cores["is50_mpa"][cores["rock_type"] == rock["name"]]
        assert rock["coefficient"]["value"] == pytest.approx(TRUE_FACTORS[rock["name"]], rel=0.15)
        assert (rock["n"], rock["ranges"]["is50_mpa"]) == (len(own), [own.min(), own.max()])
    board = site.table("leaderboard", study="ucs").set_index("family")["rmse"]
    assert [found["rmse"][name] for name in ("equation", "champion")] == pytest.approx(
        board[["equation", "blend"]].tolist()
    )
    text = rockcore("equation ucs --store", site.store.url).out
    assert all(each in text for each in ("simulated tests", "is50_mpa in MPa", "Held-out RMSE"))


def test_a_study_that_did_not_fit_the_family_has_the_same_equation_and_error(site):
    site.train(table="cores", target="ucs_mpa", name="plain", families=["linear"], repeats=5)
    ours, theirs = site.equation("plain"), site.equation("ucs")
    assert ours.rocks == theirs.rocks
    assert ours.rmse["equation"] == pytest.approx(theirs.rmse["equation"])
    with pytest.raises(BadInput, match=r"must end in \.xlsx"):
        site.equation("ucs", out="equation.csv")


def test_the_profile_has_every_point_load_with_its_rock_and_each_core_once(site, ags):
    profile, cores = site.predict("ucs", ags, table="point_loads"), read_table(ags)
    loads = read_table(ags, "point_loads")
    shown = ["hole", "depth_m", "rock_type", "direction", "is50_mpa"]
    pd.testing.assert_frame_equal(profile[shown], loads[shown])
    assert profile["ucs_mpa"].dropna().tolist() == cores["ucs_mpa"].tolist()
    axial = profile[profile["direction"] == "axial"]
    expected = axial["is50_mpa"] * axial["rock_type"].map(TRUE_FACTORS)
    assert (axial["predicted"] / expected).between(0.7, 1.6).mean() > 0.95
    assert profile["predicted"].min() < cores["ucs_mpa"].min() / 2
    assert (profile["lower"] > 0).all()
    assert not profile["in_domain"][profile["direction"] == "diametral"].any()


def test_a_file_with_no_ucs_is_predicted_at_its_point_loads(site):
    profile = site.predict("ucs", CASES / "only_is50.ags")
    assert profile["in_domain"].tolist() == [False, False, True]
    assert profile["predicted"][1] < 6
    with pytest.raises(BadInput, match="point_loads or cores"):
        site.predict("ucs", CASES / "only_is50.ags", table="strata")


def test_a_point_load_too_weak_to_read_is_predicted_at_its_limit(site, tmp_path):
    path = tmp_path / "tests.csv"
    path.write_text(
        "BH;Depth (m);Is(50) MPa;Lithology\nB1;1,5;0,1;Mudstone\nB1;2,5;<0,1;Mudstone\n"
    )
    read, censored = site.predict("ucs", path, table="point_loads").to_dict("records")
    assert censored["predicted"] == read["predicted"] < 5
    assert censored["note"].startswith("predicted at the limit")


def test_a_study_of_a_spreadsheet_predicts_in_its_own_units(site, ags, tmp_path):
    cores = read_table(ags)
    sheet = {"Borehole": cores["hole"], "Lithology": cores["rock_type"]}
    sheet |= {"Is50 (kPa)": 1000 * cores["is50_mpa"], "UCS (kPa)": 1000 * cores["ucs_mpa"]}
    pd.DataFrame(sheet).to_csv(tmp_path / "lab.csv", index=False)
    own = Project(tmp_path / "store", workers=1)
    own.train(tmp_path / "lab.csv", target="UCS", name="u", families="linear,equation", repeats=2)
    ours, theirs = (
        project.predict(name, ags, table="point_loads")
        for project, name in ((own, "u"), (site, "ucs"))
    )
    assert (ours["predicted"] / theirs["predicted"]).median() == pytest.approx(1000, rel=0.05)
    assert ours["UCS (kPa)"].max() == pytest.approx(1000 * cores["ucs_mpa"].max())
    pd.testing.assert_frame_equal(own.predict("u", ags), ours)
    both = own.characteristic(ags, target="ucs_mpa", study="u")
    assert both["mean"][1] == pytest.approx(both["mean"][0], rel=0.2)
    assert own.suggest("u", ags, count=1)["rock_type"][0] == "mudstone"


def test_a_point_load_with_no_result_is_no_evidence_of_strength(site, ags, tmp_path):
    loads = read_table(ags, "point_loads").query("direction == 'axial' and flag == ''")
    loads = loads[["hole", "depth_m", "is50_mpa", "direction", "rock_type"]].dropna()[:30]
    loads.loc[loads.index[20:], "is50_mpa"] = np.nan
    loads.to_csv(tmp_path / "loads.csv", index=False)
    profile = site.predict("ucs", tmp_path / "loads.csv", table="point_loads")
    assert profile["note"].str.startswith("no measured Is50").sum() == 10
    profile.to_csv(tmp_path / "profile.csv", index=False)
    assert site.characteristic(tmp_path / "profile.csv", target="predicted")["n"].tolist() == [20]


def test_measured_and_inferred_values_stay_apart(site, ags, tmp_path):
    measured = site.characteristic(ags, target="ucs_mpa", by="stratum")
    both = site.characteristic(target="ucs_mpa", by="stratum", study="ucs")
    pd.testing.assert_frame_equal(both[both.pop("basis") == "measured"], measured)
    by_core, inferred = both[both["stratum"] == "Mudstone Bed"].to_dict("records")
    # Its median is 9 MPa, but nothing weaker than 10 gave a core.
    assert inferred["cautious_mean"] < 9 < by_core["cautious_mean"]
    site.predict("ucs", ags, table="point_loads").to_csv(tmp_path / "profile.csv", index=False)
    again = site.characteristic(tmp_path / "profile.csv", target="predicted", by="stratum")
    pd.testing.assert_frame_equal(again, both[4:].reset_index(drop=True), check_dtype=False)


def test_suggestions_start_with_the_least_tested_rock_and_are_all_untested(site, rockcore):
    answer = rockcore("suggest ucs --count 8 --store", site.store.url)
    picks, cores = answer.rows, site.table("cores")
    assert picks["rank"].tolist() == list(range(1, 9))
    assert picks["reason"][0].startswith("mudstone has 7 tests")
    assert not picks.duplicated(["hole", "depth_m"]).any()
    near = picks.merge(cores, on="hole")
    assert (near["depth_m_x"] - near["depth_m_y"]).abs().min() > 0.1
    assert "Candidates and tests: mudstone" in answer.err
    assert "from 1 to 500" in rockcore("suggest ucs --count 0 --store", site.store.url, code=2).err


def test_candidates_may_come_in_a_spreadsheet(site, tmp_path):
    path = tmp_path / "boxes.csv"
    path.write_text("Box,Rock,Is50 (kPa),UCS\nA,sandstone,2500,\nB,coal,600,\nC,basalt,9000,180\n")
    assert site.suggest("ucs", path)["Box"].tolist() == ["B", "A"]


def test_design_values_are_in_the_unit_that_was_asked_for(project):
    Path("lab.csv").write_text("hole,UCS (kPa)\nA,50000\nB,70000\nC,<20000\nD,-999\nE,60000\n")
    as_sent, asked = (project.characteristic("lab.csv", target=name) for name in ("ucs", "ucs_mpa"))
    assert (50 + 70 + 60) / 4 < asked["mean"][0] < (50 + 70 + 60 + 20) / 4
    assert (as_sent / asked).iloc[0].tolist() == pytest.approx([1, 1000, 1, 1000, 1000])


@pytest.mark.parametrize(("options", "said"), [({"by": "n"}, "'n'"), ({"target": "day"}, "dates")])
def test_columns_that_give_no_design_values_are_refused(project, options, said):
    Path("lab.csv").write_text("n,day,ucs\n1,2024-01-15,50\n1,2024-01-16,70\n")
    with pytest.raises(BadInput, match=said):
        project.characteristic("lab.csv", **{"target": "ucs"} | options)


def test_no_line_or_file_is_left_out_in_silence(site, tmp_path):
    loads, other = tmp_path / "loads.csv", tmp_path / "other.csv"
    loads.write_text("hole,depth_m,is50_mpa\nA,1,2\nA,2,3o\nB,1,500\nB,2,4\nC,1,3.5\n")
    other.write_text("hole,index\nD,2\n")
    notes = " ".join(site.characteristic([loads, other], target="is50_mpa").attrs["notes"])
    assert "line 3 '3o'" in notes and "'is50_mpa': other.csv" in notes
    assert "line 3 '3o'" in site.suggest("ucs", loads).attrs["notes"][0]
    with pytest.warns(UserWarning) as warned:
        assert len(site.predict("ucs", loads, table="point_loads")) == 4
    assert "set aside line 4" in " ".join(str(warning.message) for warning in warned)


def test_each_pick_is_the_one_that_most_reduces_the_variance_of_all():
    rng = np.random.default_rng(0)
    every = Specimens(rng.normal(size=(40, 2)), rng.integers(3, size=(40, 1)), np.arange(40) // 4)
    kernel, known = _covariance(every, every), list(range(10))

    def doubt(rows):
        gram = kernel[np.ix_(rows, rows)] + 0.2 * np.eye(len(rows))
        return np.diag(kernel - kernel[:, rows] @ np.linalg.solve(gram, kernel[rows]))[10:].sum()

    picks, gains = pick(every.take(slice(10)), every.take(slice(10, None)), 4)
    for found in picks + 10:
        assert found == min(set(range(40)) - set(known), key=lambda row: doubt([*known, row]))
        known.append(found)
    assert gains.sum() == pytest.approx(1 - doubt(known) / doubt(known[:10]))


def test_core_runs_can_be_studied_too(project, ags):
    run = project.train(ags, target="rqd_pct", families=["linear"], repeats=2)
    assert (run.table, run.rows) == ("core_runs", len(read_table(ags, "core_runs")))
