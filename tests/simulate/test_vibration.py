"""The simulated quarry follows its own law, so that its true answers are an oracle."""

import numpy as np
import pytest

from rockcore.simulate.vibration import Quarry


def test_the_true_largest_charge_is_passed_as_often_as_it_says():
    quarry = Quarry(k_mm_s=700, exponent=1.4, root=1 / 3)
    rows = quarry.readings(8000, monitors=4)
    distance_m, charge_kg, ppv = rows[["Distance (m)", "MIC (kg)", "PPV (mm/s)"]].to_numpy().T
    largest_kg = quarry.largest_charge_kg(distance_m, 5, confidence=0.9)
    at_largest = ppv * (largest_kg / charge_kg) ** (1.4 / 3)
    assert (at_largest > 5).mean() == pytest.approx(0.1, abs=0.01)
    assert quarry.chance_above(distance_m, largest_kg, 5) == pytest.approx(0.1)


@pytest.mark.parametrize("follows_distance", [0, 1])
def test_charges_follow_the_distance_only_if_asked(follows_distance):
    rows = Quarry().readings(1000, monitors=1, follows_distance=follows_distance)
    correlation = np.log(rows["MIC (kg)"]).corr(np.log(rows["Distance (m)"]))
    assert correlation == pytest.approx(follows_distance, abs=0.1)
