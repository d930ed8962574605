import numpy as np
import pytest

from rockcore.simulate import lab


@pytest.mark.parametrize("make", [lab.cores, lab.rotary_drilling, lab.dynamic_tests])
@pytest.mark.parametrize("rows", [1, 7, 200])
def test_tables_are_seeded_and_positive(make, rows):
    table = make(rows, 3)
    assert len(table) == rows
    assert table.equals(make(rows, 3))
    assert not table.equals(make(rows, 4))
    assert not (table.select_dtypes("number") <= 0).any(axis=None)


def test_cores_have_gaps_scatter_and_a_hole_effect():
    cores = lab.cores(1200)
    assert cores["specimen"].is_unique
    assert 0.05 < cores["is50_mpa"].isna().mean() < 0.15
    ratio = np.log(cores["ucs_mpa"] / cores["is50_mpa"])
    assert 0.2 < ratio.std() < 0.4
    assert ratio.groupby(cores["hole"]).mean().std() > 1.1 * ratio.std() / np.sqrt(5.4)


def test_new_rock_is_stronger_and_from_other_holes():
    old, new = lab.cores(), lab.cores(new_rock=True)
    assert new["ucs_mpa"].median() > old["ucs_mpa"].quantile(0.9)
    assert not set(new["hole"]) & set(old["hole"])


def test_rotary_drilling_is_slower_in_strong_rock():
    table = lab.rotary_drilling()
    assert table["ucs_mpa"].between(2, 240).all()
    assert table["drilling_speed_mm_min"].corr(table["ucs_mpa"], "kendall") < -0.2


def test_dynamic_tests_keep_their_ranges_and_strengthen_with_rate():
    table = lab.dynamic_tests(600)
    ranges = {
        "length_mm": (10, 70),
        "diameter_mm": (2.5, 70),
        "grain_size_mm": (0.03, 3.5),
        "density_g_cm3": (2.278, 2.85),
        "vp_km_s": (2.437, 6.651),
        "strain_rate_per_s": (5e-6, 223),
        "static_strength_mpa": (28.6, 212),
    }
    assert all(table[name].between(*ends).all() for name, ends in ranges.items())
    gain = table["strength_mpa"] / table["static_strength_mpa"]
    assert gain.corr(table["strain_rate_per_s"]) > 0.5
