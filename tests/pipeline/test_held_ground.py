"""A held campaign may be a fault zone, so the champion is not trusted there."""

from pathlib import Path

import pandas as pd

CASE = Path(__file__).parents[1] / "cases" / "bounds" / "fault-zone"


def test_while_a_campaign_is_held_its_holes_are_out_of_domain(project):
    project.train(CASE / "base.csv", target="ucs_mpa", name="ucs", families="linear", repeats=5)
    zone, base = (pd.read_csv(CASE / name) for name in ("fault-zone.csv", "base.csv"))
    others_in_its_holes = base[:2].assign(hole="bh 021")
    trusted = project.predict("ucs", zone)["in_domain"]
    assert trusted.any()
    project.ingest(CASE / "fault-zone.csv", table="ucs")
    assert list(project.retrain("ucs").held) == ["fault-zone"]

    for rows in (CASE / "fault-zone.csv", zone.drop(columns="hole"), others_in_its_holes):
        predicted = project.predict("ucs", rows)
        assert not predicted["in_domain"].any()
        assert predicted["note"].str.contains("'fault-zone' from here, which is held").all()
    assert project.predict("ucs", base)["in_domain"].all()
    project.withdraw("fault-zone")
    assert project.predict("ucs", zone)["in_domain"].equals(trusted)
