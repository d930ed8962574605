import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rockcore.ground.characteristic import characteristic_values

VALUES = np.array([31.0, 48, 55, 42, 67, 38, 73, 51, 46, 59])


@pytest.mark.parametrize(("count", "factor"), [(5, 2.33), (10, 1.92)])
def test_independent_tests_have_the_factors_of_annex_d(count, factor):
    values = VALUES[:count]
    normal = characteristic_values(values, np.arange(count), "normal")
    assert (values.mean() - normal["fractile_5"]) / values.std(ddof=1) == pytest.approx(
        factor, abs=0.006
    )
    logs, t = np.log(values), stats.t.ppf(0.95, count - 1)
    assert characteristic_values(values, np.arange(count)) == pytest.approx(
        {
            "n": count,
            "mean": values.mean(),
            "cov": stats.variation(values, ddof=1),
            "cautious_mean": np.exp(logs.mean() - t * stats.sem(logs)),
            "fractile_5": np.exp(logs.mean() - t * logs.std(ddof=1) * np.sqrt(1 + 1 / count)),
        }
    )


def test_with_equal_holes_the_cautious_mean_is_that_of_the_holes_means():
    values, holes = np.sort(VALUES), np.arange(10) // 2
    means = values.reshape(5, 2).mean(axis=1)
    assert characteristic_values(values, holes, "normal")["cautious_mean"] == pytest.approx(
        stats.t.interval(0.9, 4, means.mean(), stats.sem(means))[0]
    )


@pytest.mark.parametrize("between", [0.0, 0.5, 0.9])
@pytest.mark.parametrize("sizes", [[8] * 4, [12, 6, 3, 1, 1, 1]])
def test_both_values_are_too_high_one_time_in_twenty_however_alike_a_hole_is(between, sizes):
    rng, holes = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    found = pd.DataFrame(
        characteristic_values(
            between**0.5 * rng.normal(size=len(sizes))[holes]
            + (1 - between) ** 0.5 * rng.normal(size=len(holes)),
            holes,
            "normal",
        )
        for _ in range(600)
    )
    assert (found["cautious_mean"] > 0).mean() < 0.075
    assert 0.025 < stats.norm.cdf(found["fractile_5"]).mean() < 0.07


@pytest.mark.parametrize("holes", [1, 2, 3, 9])
def test_sharing_holes_never_raises_a_value(holes):
    independent = characteristic_values(VALUES, np.arange(10))
    shared = characteristic_values(VALUES, np.arange(10) % holes)
    assert all(shared[name] < independent[name] for name in ("cautious_mean", "fractile_5"))


def test_many_predictions_are_no_surer_than_the_few_holes_that_checked_the_model():
    values, holes = np.tile(VALUES, 100), np.arange(1000)
    few, many, measured = (
        characteristic_values(values, holes, "lognormal", *model)
        for model in ((0.09, 1), (0.09, 50), ())
    )
    assert few["cautious_mean"] < 0.65 * measured["cautious_mean"] < many["cautious_mean"]
    assert many["fractile_5"] < 0.85 * measured["fractile_5"]


@pytest.fixture
def table(rockcore, tmp_path):
    def run(text, options="", code=0):
        (tmp_path / "lab.csv").write_text(text)
        return rockcore(f"characteristic lab.csv --target ucs {options}", code=code)

    return run


def test_the_command_gives_a_row_for_each_rock_however_it_is_typed(table):
    lines = [f"{rock},{value}" for rock, value in zip(["Chalk", "chalk "] * 5, VALUES, strict=True)]
    answer = table(
        "\n".join(["Rock,UCS (MPa)", *lines, "chalk,-999", "flint,300", ",9"]), "--by rock"
    )
    assert list(answer.rows) == ["Rock", "n", "mean", "cov", "cautious_mean", "fractile_5"]
    chalk, flint, unnamed = answer.rows.set_index("Rock").to_dict("records")
    assert chalk == pytest.approx(characteristic_values(VALUES, np.arange(10)))
    assert np.isnan(flint["fractile_5"])
    assert unnamed["mean"] == 9
    assert all(words in answer.err for words in ("count as independent", "stays the engineer's"))


def test_holes_are_found_by_their_heading_and_weak_results_are_not_dropped(table):
    lines = [f"BH{at % 3},{value}" for at, value in enumerate(VALUES)]
    text = "\n".join(["Borehole,UCS (MPa)", *lines, "bh-01,<10"])
    values, holes = np.append(VALUES, 5), np.append(np.arange(10) % 3, 1)
    assert table(text).rows.iloc[0].to_dict() == pytest.approx(characteristic_values(values, holes))
    alone = table(text, "--group none --distribution normal").rows.iloc[0].to_dict()
    assert alone == pytest.approx(characteristic_values(values, np.arange(11), "normal"))


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("id,ucs\n1,0\n2,5\n3,9\n", "", "--distribution normal"),
        ("id,ucs\n1,4\n2,5\n", "--distribution weibull", "lognormal"),
        ("id,ucs\n1,4\n2,5\n", "--by stratum", "stratum"),
        ("id,is50\n1,4\n2,5\n", "", "is50"),
        ("id,ucs\n1,weak\n2,strong\n", "", "holds text"),
        ("id,ucs,is50\n1,,3\n2,,4\n", "", "ucs"),
    ],
)
def test_bad_input_names_its_cause(table, text, options, words):
    assert words in table(text, options, code=2).err


def test_invalid_point_loads_are_left_out_and_pooled_sites_are_named(rockcore, tmp_path):
    lines = ["site,hole,depth_m,is50_mpa,flag", "N,A,1,2,OK", "S,B,1,4,", "S,B,2,0.1,Invalid"]
    (tmp_path / "loads.csv").write_text("\n".join(lines))
    answer = rockcore("characteristic loads.csv --target is50_mpa --table point_loads")
    assert answer.rows[["n", "mean"]].to_numpy().tolist() == [[2, 3]]
    assert "2 sites are taken together: N, S." in answer.err


def test_design_values_in_python_warn_of_a_file_that_was_not_read(project, tmp_path):
    (tmp_path / "a.csv").write_text("hole,ucs_mpa\nA,40\nB,60\n")
    (tmp_path / "b.xlsx").write_bytes(b"PK\x03\x04 cut short")
    with pytest.warns(UserWarning, match=r"Refused: .*b\.xlsx"):
        assert project.characteristic(["a.csv", "b.xlsx"], target="ucs_mpa")["n"][0] == 2
