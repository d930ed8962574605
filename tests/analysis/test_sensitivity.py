import numpy as np
import pytest

from rockcore.analysis import sensitivity
from rockcore.study.probes import Probes

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("inputs", [4, 12])  # exact, and sampled
def test_shapley_values_of_a_line_and_their_sum(inputs):
    slopes = np.arange(inputs, dtype=float)
    rows, background = RNG.normal(size=(3, inputs)), RNG.normal(size=(8, inputs))
    shares = sensitivity.shapley(lambda x: x @ slopes, rows, background, 0)
    assert shares == pytest.approx(slopes * (rows - background.mean(axis=0)))

    def curved(x):
        return x[:, 1] * np.sin(x[:, 2]) * x[:, 3]

    shares = sensitivity.shapley(curved, rows, background, 0)
    assert shares.sum(axis=1) == pytest.approx(curved(rows) - curved(background).mean())
    assert shares[:, 0] == pytest.approx(0)


def test_a_product_is_shared_equally():
    assert sensitivity.shapley(lambda x: x.prod(axis=1), np.full((1, 3), 3.0), np.zeros((1, 3)), 0)[
        0
    ] == pytest.approx([9] * 3)


def test_a_lines_contributions_are_its_squared_standardised_slopes():
    x, slopes = RNG.normal(0, [1, 10, 1], (200, 3)), np.array([2.0, 0.1, 0.0])
    probes = Probes.make(x[:40], x, ["a", "b", "c"], [], [["a", "b"]], 0)
    rows = sensitivity.probe_scores(probes, probes.values.reshape(-1, 3) @ slopes, x[:40] @ slopes)
    squares = (slopes * x.std(axis=0)) ** 2
    assert [row["contribution_pct"] for row in rows[:3]] == pytest.approx(
        100 * squares / squares.sum()
    )
    rises = {row["input"]: row["rmse_rise"] for row in rows}
    assert rises["a + b"] > rises["a"] > rises["b"] > rises["c"] == pytest.approx(0)


def test_a_response_curve_follows_its_input():
    curve = sensitivity.response_curve(
        lambda x: x[:, 0] ** 2 + x[:, 1], np.array([[9.0, 1], [9, 3]]), 0, np.array([1.0, 2])
    )
    assert curve["predicted"].tolist() == [3, 6]
