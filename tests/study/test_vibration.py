"""Simulated seismograph tables, kept as blasters keep them, under default settings."""

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.censoring import censoring_of
from rockcore.columns.slips import find_slips
from rockcore.common.errors import BadInput
from rockcore.simulate.vibration import Quarry
from tests.study.examples import default_inputs, snapshot_of

PPV = "PPV (mm/s)"
READINGS = Quarry().readings(40, monitors=4)
SCALED = READINGS["Distance (m)"] / READINGS["MIC (kg)"] ** 0.5


@pytest.mark.parametrize("monitor", ["Monitor", "Location", "Station", "Seismograph ID"])
@pytest.mark.parametrize("lacking", [[], ["Blast"], ["Date"], ["Blast", "Date"]])
def test_a_blasts_readings_stay_together_and_only_what_is_known_before_it_is_an_input(
    monitor, lacking
):
    rows = READINGS.rename(columns={"Monitor": monitor}).drop(columns=lacking)
    rows = rows.assign(SD=SCALED, Vert=0.7 * rows[PPV]).sort_values(monitor, kind="stable")
    snapshot = snapshot_of(rows, target=PPV)
    assert snapshot.roles.inputs == [monitor, "Distance (m)", "MIC (kg)"]
    blasts = READINGS["Blast"][rows.index].to_numpy()
    assert (pd.Series(snapshot.groups).groupby(blasts).nunique() == 1).all()
    assert not snapshot.roles.order


def test_the_total_charge_is_an_input_where_that_per_delay_was_left_blank():
    rows = READINGS.assign(**{"MIC (kg)": np.nan})
    assert default_inputs("t", PPV, rows) == ["Monitor", "Distance (m)", "Total charge (kg)"]


def test_the_readings_of_a_few_blasts_are_not_split_to_give_a_score():
    with pytest.raises(BadInput, match="grouping by Blast gives 4"):
        snapshot_of(READINGS[:16], target=PPV)


@pytest.mark.parametrize("lacking", [[], ["Monitor"], ["Site"], ["Blast", "Monitor"]])
def test_each_seismographs_file_adds_rows_and_a_correction_finds_its_own(project, lacking):
    def land(name, rows):
        rows.drop(columns=lacking).to_csv(f"{name}.csv", index=False)
        project.ingest(f"{name}.csv", table="readings")

    for name, of_monitor in READINGS[:80].groupby("Monitor"):
        land(name, of_monitor)
    for number in (80, 81):  # a new blast's readings come one at a time
        land(number, READINGS[number : number + 1])
    land("week", READINGS[82:])
    assert len(project.table("readings")) == len(READINGS)
    if "Blast" not in lacking:
        land("mended", READINGS[[at in (6, 93) for at in READINGS.index]].assign(**{PPV: 77.0}))
        expected = READINGS[PPV].mask(READINGS.index.isin([6, 93]), 77.0)
        assert sorted(project.table("readings")[PPV]) == sorted(expected)


@pytest.mark.parametrize("typed", ["<0.5", "No trigger", "NT", "did not trigger", "0"])
def test_a_seismograph_that_did_not_trigger_gives_a_limit(project, typed):
    is_silent = READINGS[PPV] < 0.5
    rows = READINGS.assign(**{PPV: READINGS[PPV].astype(str).mask(is_silent, typed)})
    rows.to_csv("readings.csv", index=False)
    project.ingest("readings.csv", table="readings")
    landed = project.table("readings")
    limit, side = censoring_of(snapshot_of(landed, target=PPV).rows, PPV)
    assert is_silent.sum() > 5
    assert (side < 0).tolist() == is_silent.tolist()
    assert limit[is_silent] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("times", [10, 30, 100])
@pytest.mark.parametrize("near", [4, 30, 80])
def test_readings_close_to_the_blast_are_no_slip(near, times):
    rows = Quarry().readings(160, monitors=1)[["Distance (m)", "MIC (kg)", PPV]]
    rows.loc[: near - 1, ["Distance (m)", PPV]] *= [1 / times, times**1.6]
    assert not find_slips(rows, list(rows))


def test_inches_are_found_among_readings_from_near_and_far():
    in_inches = READINGS.index >= 130
    rows = READINGS.assign(**{PPV: READINGS[PPV] / np.where(in_inches, 25.4, 1)})
    (slip,) = find_slips(rows, ["Distance (m)", "MIC (kg)", PPV])
    assert (slip.columns, slip.rows.tolist()) == ((PPV,), in_inches.tolist())


@pytest.mark.parametrize("plan", [[], ["Area (m2)", "Advance (m)"]])
def test_a_powder_factor_is_an_input_unless_it_is_by_the_volume_that_came_out(plan):
    rng = np.random.default_rng(0)
    advance_m = rng.choice([3.0, 4.0, 5.0], 80) if plan else 4.0
    charge_kg, share = 90 * advance_m * rng.uniform(0.8, 1.2, 80), rng.uniform(4, 16, 80)
    rows = pd.DataFrame({"Area (m2)": 90, "Advance (m)": advance_m, "Charge (kg)": charge_kg})
    rows = rows[[*plan, "Charge (kg)"]].assign(
        **{"Overbreak (%)": share, "X50": share, "PPV": share}
    )

    def is_input(target, volume_m3):
        powder_factor = (charge_kg / volume_m3).round(2)
        return "Pf" in default_inputs("t", target, rows.assign(Pf=powder_factor))

    planned_m3, excavated_m3 = 90 * advance_m, 90 * advance_m * (1 + share / 100)
    assert is_input("Overbreak (%)", planned_m3)
    assert not is_input("Overbreak (%)", excavated_m3)
    assert is_input("X50", excavated_m3) and is_input("PPV", excavated_m3)
    assert not plan or not is_input("Charge (kg)", planned_m3)
