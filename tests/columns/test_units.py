"""Units against the factors of NIST Special Publication 811."""

import pytest

from rockcore.columns.units import factor, split_unit


@pytest.mark.parametrize(
    ("name", "unit", "size"),
    [
        ("UCS (kg/cm2)", "kPa", 98.0665),
        ("UCS [kgf/cm²]", "kPa", 98.0665),
        ("ucs_kg_cm2", "kPa", 98.0665),
        ("qu (tsf)", "kPa", 95.76052),
        ("qu (ksf)", "kPa", 47.88026),
        ("Load (kip)", "kN", 4.448222),
        ("Load, kips", "kN", 4.448222),
        ("Load (mN)", "N", 1e-3),
        ("Load (MN)", "N", 1e6),
        ("load_mn", "N", 1e6),
        ("Pore size (nm)", "m", 1e-9),
        ("Torque (Nm)", "N.m", 1),
        ("torque_nm", "N.m", 1),
        ("Density (Mg/m3)", "kg/m3", 1000),
        ("Porosity (-)", "%", 100),
        ("Water content [-]", "%", 100),
    ],
)
def test_a_column_name_gives_its_unit(name, unit, size):
    assert factor(split_unit(name)[1], unit) == pytest.approx(size, rel=1e-6)


@pytest.mark.parametrize("name", ["Hole (-)", "RMR (-)"])
def test_a_dash_is_no_unit_for_an_id_or_a_rating(name):
    assert split_unit(name) == (name, None)
