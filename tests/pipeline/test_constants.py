"""A column that was left out as constant still bounds the domain."""

from pathlib import Path

import pandas as pd

from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign

QUICK = {"name": "s", "families": "linear", "repeats": 5}


def test_another_value_of_a_constant_is_out_of_domain_until_it_is_trained_on(project):
    cores = lab.cores(90).dropna()[["hole", "vp_m_s", "ucs_mpa"]]
    cores = cores.assign(**{"Diameter (mm)": 50, "Condition": "dry"})
    cores[:60].to_csv("first.csv", index=False)
    project.train("first.csv", target="ucs_mpa", **QUICK)
    new = pd.DataFrame(
        {
            "vp_m_s": cores["vp_m_s"].median(),
            "diameter (in)": ["1.97", "4", "1.97", None, "-999", "lost"],
            "Condition": ["Dry ", "dry", "soaked", None, "dry", "dry"],
        }
    )
    new.to_csv("new.csv", index=False)
    for rows in (new, "new.csv"):
        assert project.predict("s", rows)["note"].fillna("").tolist() == [
            "", "Diameter (mm) was always 50 in training", "Condition was always dry in training",
            "", "", "",
        ]  # fmt: skip
    assert project.predict("s", new)["in_domain"].tolist() == [True, False, False, True, True, True]
    assert project.predict("s", new[["vp_m_s"]])["in_domain"].all()

    cores[60:].assign(Condition="soaked").to_csv("later.csv", index=False)
    project.ingest("later.csv", table="s")
    assert any("now vary" in note and "Condition" in note for note in project.retrain("s").notes)
    assert project.predict("s", new)["in_domain"][2]


def test_a_longer_round_than_any_in_training_is_out_of_domain(project):
    write_campaign(Path("month"), 1, 30, holes_per_round=2, samples_per_hole=12)
    write_campaign(Path("next"), 31, 1, holes_per_round=2, samples_per_hole=36, records=False)
    run = project.train("month", table="sdf", target="explosives_kg", **QUICK)
    if not run.published:
        project.promote("s", run.version)
    predicted = project.predict("s", "next")
    assert not predicted["in_domain"].any()
    assert predicted["note"].str.contains("length_m was always 1.2 in training").all()
