from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.characteristic import failures
from rockcore.ground.censored import plausible_results
from rockcore.ground.characteristic import characteristic_values
from rockcore.ground.design_values import holes_of, inferred_values

CASES = Path(__file__).parents[1] / "cases/design"
DESIGN = ["cautious_mean", "fractile_5"]
VALUES = np.array([31.0, 48, 55, 42, 67, 38, 73, 51, 46, 59])


@pytest.mark.parametrize(
    ("count", "factor"), [(3, 3.37), (4, 2.63), (5, 2.33), (6, 2.18), (8, 2.01), (10, 1.92)]
)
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


@pytest.mark.parametrize(("distribution", "fractile"), [("lognormal", 36.4), ("normal", 33.8)])
def test_tests_that_agree_are_taken_to_scatter_by_a_tenth(distribution, fractile):
    found = characteristic_values(np.array([50.0, 51, 52]), np.arange(3), distribution)
    assert found["fractile_5"] == pytest.approx(fractile, abs=0.05)
    assert found["cov"] == pytest.approx(1 / 51)


def test_two_tests_give_a_cautious_mean_and_no_fractile():
    found = characteristic_values(np.array([40.0, 60]), np.arange(2), "normal")
    assert found["cautious_mean"] == pytest.approx(stats.t.ppf(0.05, 1, 50, 10))
    assert np.isnan(found["fractile_5"])


def test_the_high_tail_mirrors_the_low_one_and_allows_for_a_lognormal_means_skew():
    holes = np.arange(10) % 5
    low, high = (characteristic_values(VALUES, holes, "normal", tail=t) for t in ("low", "high"))
    assert [low[name] + high[name] for name in DESIGN] == pytest.approx([2 * VALUES.mean()] * 2)

    found, logs = characteristic_values(VALUES, np.arange(10), tail="high"), np.log(VALUES)
    mean, variance = logs.mean(), logs.var(ddof=1)
    assert np.log(found["fractile_5"]) == pytest.approx(
        stats.t.ppf(0.95, 9, mean, np.sqrt(1.1 * variance))
    )
    # The oracle is the generalised confidence limit of a lognormal mean.
    rng = np.random.default_rng(0)
    variances = 9 * variance / rng.chisquare(9, 100_000)
    means = np.exp(rng.normal(mean, np.sqrt(variances / 10)) + variances / 2)
    assert found["cautious_mean"] == pytest.approx(np.quantile(means, 0.95), rel=0.02)


@pytest.mark.parametrize(
    ("sizes", "tail", "side"),
    [
        *((sizes, "low", 0) for sizes in ([10], [5, 5], [10, 1, 1], [8] * 4, [3] * 5, [4] * 6)),
        ([4] * 3, "high", 0),
        ([10], "low", -1),
        ([2] * 6, "high", 1),
    ],
)
def test_values_are_unsafe_one_time_in_twenty_even_where_holes_differ_most(sizes, tail, side):
    trials = 80 if side else 300
    rates = failures(sizes, 0.9, tail, side, trials)
    assert rates.max() < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / trials)
    assert rates[1] > 0.005  # and yet the fractile is not needlessly far out


@pytest.mark.parametrize(("tail", "sign"), [("low", 1), ("high", -1)])
def test_the_same_results_from_fewer_holes_never_give_a_bolder_value(tail, sign):
    rng = np.random.default_rng(0)
    for trial in range(30):
        values = rng.lognormal(3, rng.uniform(0.02, 0.8), 12)
        values = np.sort(values) if trial % 2 else values
        counts = (1, 2, 3, 4, 6, 12)
        found = pd.DataFrame(
            characteristic_values(values, np.arange(12) * count // 12, tail=tail)
            for count in counts
        )
        assert (sign * found[DESIGN].diff()[1:] >= -1e-9).all(axis=None)


@pytest.mark.parametrize("holes", [1, 2, 3, 100])
def test_fewer_tests_with_the_same_mean_and_scatter_give_lower_values(holes):
    found = pd.DataFrame(
        characteristic_values(
            50 + 8 * stats.zscore(np.resize([0.0, 1, 2, 2, 0, 1, 1], count), ddof=1),
            np.arange(count) % holes,
            "normal",
        )
        for count in (6, 12, 24, 48)
    )
    assert (found[DESIGN].diff()[1:] >= -1e-9).all(axis=None)


@pytest.mark.parametrize("side", [-1, 1])
def test_limits_give_what_scipys_censored_fit_does(side):
    logs = np.random.default_rng(0).normal(3.5, 0.5, 400)
    limit = 3.5 + 0.1 * side
    beyond = side * logs > side * limit
    recorded = np.where(beyond, limit, logs)
    censored = stats.CensoredData.left_censored if side < 0 else stats.CensoredData.right_censored
    mean, deviation = stats.norm.fit(censored(recorded, beyond))
    sets = plausible_results(recorded, side * beyond, np.arange(400), 0.0)
    assert (sets.mean(), sets.std()) == pytest.approx((mean, deviation), abs=0.01)
    assert (side * sets[:, beyond] > side * limit).all()

    found = characteristic_values(np.exp(recorded), np.arange(400), sides=side * beyond)
    assert found["fractile_5"] == pytest.approx(np.exp(mean - 1.645 * deviation), rel=0.03)
    assert found["mean"] == pytest.approx(np.exp(mean + deviation**2 / 2), rel=0.02)


def test_the_limits_of_one_hole_do_not_average_out():
    values, sides = np.append(VALUES, [60] * 8), np.repeat([0, 1], [10, 8])
    together, apart = (
        plausible_results(values, sides, holes, 0.0)[:, 10:].mean(axis=1).std()
        for holes in (np.minimum(np.arange(18), 10), np.arange(18))
    )
    assert together > 1.3 * apart


def test_a_limit_that_says_nothing_is_no_evidence():
    values, sides = np.append(VALUES[:5], [600] * 5), np.repeat([0, -1], 5)
    padded = characteristic_values(values, np.arange(10), sides=sides)
    alone = characteristic_values(VALUES[:5], np.arange(5))
    assert [padded[name] for name in DESIGN] == pytest.approx(
        [alone[name] for name in DESIGN], rel=0.06
    )
    assert padded == characteristic_values(values[::-1], np.arange(10), sides=sides[::-1])


def test_a_prediction_at_the_limit_of_is50_is_a_limit_too():
    is50 = np.array([1.0, 2, 3, 4, np.nan, np.nan, np.nan, np.nan])
    at_limits = pd.DataFrame({"is50_mpa": is50, "predicted": 20 * np.nan_to_num(is50, nan=1)})
    at_limits["upper"] = 1.2 * at_limits["predicted"]
    profile = at_limits.assign(**{"less than: is50_mpa": np.where(np.isnan(is50), 1, np.nan)})

    def fractile(rows):
        measured = np.ones(len(rows))
        table, _ = inferred_values(rows, measured, [], holes_of(rows), "lognormal", "low")
        return table["fractile_5"][0]

    assert fractile(profile) < 0.5 * fractile(at_limits)
    assert np.isnan(fractile(profile[4:]))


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


def test_holes_are_found_by_their_column_name_and_weak_results_are_not_dropped(table):
    lines = [f"BH{at % 3},{value}" for at, value in enumerate(VALUES)]
    text = "\n".join(["Borehole,UCS (MPa)", *lines, "bh-01,<10"])
    values, holes, sides = np.append(VALUES, 10), np.arange(11) % 3, np.append([0] * 10, -1)
    found = table(text).rows.iloc[0].to_dict()
    assert found == pytest.approx(characteristic_values(values, holes, sides=sides))
    assert found["fractile_5"] < characteristic_values(values, holes)["fractile_5"]
    alone = table(text, "--group none --distribution normal").rows.iloc[0].to_dict()
    assert alone == pytest.approx(
        characteristic_values(values, np.arange(11), "normal", sides=sides)
    )


def test_a_stratum_with_only_limits_has_no_value(rockcore, table):
    answer = rockcore("characteristic --target ucs_mpa --by stratum", CASES / "all-below-limit.csv")
    mudstone, siltstone = answer.rows.set_index("stratum").to_numpy()
    assert mudstone[0] == 5 and np.isnan(mudstone[1:]).all() and np.isfinite(siltstone).all()
    assert "limits to give any value in: mudstone" in answer.err
    assert table("id,ucs\n1,>200\n2,>200\n3,150\n").rows[DESIGN].isna().all(axis=None)


@pytest.mark.parametrize(
    ("column_name", "asked", "tails"),
    [
        ("UCS (MPa)", None, ["low"]),
        ("PPV (mm/s)", None, ["high"]),
        ("overbreak_m3", None, ["high"]),
        ("Schwinggeschwindigkeit (mm/s)", None, ["high"]),
        ("UCS (MPa)", "high", ["high"]),
        ("Settlement (mm)", None, ["low", "high"]),
    ],
)
def test_the_unsafe_tail_is_given_and_both_if_it_is_not_known(project, column_name, asked, tails):
    pd.DataFrame({"id": range(10), column_name: VALUES}).to_csv("results.csv", index=False)
    found = project.characteristic("results.csv", target=column_name, tail=asked)
    assert list(found.get("tail", [])) == (tails if len(tails) > 1 else [])
    for tail, row in zip(tails, found.to_dict("records"), strict=True):
        order = [row["fractile_5"], row["cautious_mean"], row["mean"]]
        assert order == sorted(order, reverse=tail == "high")


def test_a_held_campaign_enters_no_value_until_it_is_corrected_or_restored(project):
    def design():
        found = project.characteristic(target="ucs_mpa")
        return found["n"][0], round(found["cautious_mean"][0], 1), " ".join(found.attrs["notes"])

    project.ingest(CASES / "held/a.csv", table="cores")
    project.train(table="cores", target="ucs_mpa", name="ucs", families=["linear"], repeats=3)
    count, late = design()[0], pd.read_csv(CASES / "held/b.csv")
    late.to_csv("b.csv", index=False)
    project.ingest("b.csv", table="cores")
    project.retrain("ucs")
    assert design()[:2] == (count, 9.5)
    assert f"{len(late)} results of ucs_mpa are left out" in design()[2]
    assert "Campaign 'b' is held" in design()[2]

    late.loc[:3, "ucs_mpa"] /= 10
    late.to_csv("b.csv", index=False)
    project.ingest("b.csv", table="cores")
    assert design()[0] == count + 4
    project.restore("b")
    assert design()[0] == count + len(late) and "is held" not in design()[2]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("id,ucs\n1,0\n2,5\n3,9\n", "", "--distribution normal"),
        ("id,ucs\n1,4\n2,5\n", "--distribution weibull", "lognormal"),
        ("id,ucs\n1,4\n2,5\n", "--tail upper", "high"),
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
