import pandas as pd
import pytest

from rockcore.common import schema
from tests.drilling.examples import read, tables_of
from tests.study.examples import default_groups, default_inputs


def test_the_forth_cores_keep_their_index_tests_and_boreholes(shared_data):
    cores = tables_of(read(*(shared_data / "ags").glob("forth-*.ags")))("cores")
    expected = pd.read_csv(shared_data / "benchmark" / "forth.csv")
    assert sorted(cores["ucs_mpa"]) == pytest.approx(sorted(expected.iloc[:, -1]))
    # That table also pairs across contacts, and with invalid tests.
    assert cores["is50_mpa"].count() == 200 < expected["is50_mpa"].count()
    labels, description = default_groups(cores, "ucs_mpa")
    assert (len(cores), labels.nunique(), description) == (301, 123, "hole")
    assert default_inputs("cores", "ucs_mpa", cores) == [
        "rock_type", "water_content_pct", "bulk_density_g_cm3", "dry_density_g_cm3", "is50_mpa",
        "direction",
    ]  # fmt: skip


def test_every_real_sample_and_hole_is_accounted_for(shared_data):
    kinds = (".xml", ".bor", ".guh", ".jb2", ".jb3", ".jbt")
    raw = read(*(each for each in sorted((shared_data / "mwd").iterdir()) if each.suffix in kinds))
    tables = tables_of(raw)
    samples, sdf = tables("samples"), tables("sdf")
    assert len(samples) == len(raw["samples"].drop_duplicates(["log_id", schema.LINE]))
    assert (samples["flag"] == "").sum() == len(tables("df")) == sdf["samples"].sum()
    too_short = tables("unmatched")["reason"].str.startswith("fewer than").sum()
    assert len(sdf) + too_short == samples.groupby(list(schema.HOLE_KEY)).ngroups


def test_no_real_blast_is_lost_and_no_charge_is_an_input(shared_data):
    raw = read(shared_data / "blasting" / "explosives.csv", table="rounds")
    rounds = tables_of(raw)("rounds")
    assert len(rounds) + len(raw.get(schema.REJECTED, ())) == 873
    inputs = default_inputs("rounds", "powder_factor_kg_m3", rounds)
    assert inputs == ["upper / bottom", "support_class", "area_m2", "advance_m"]
