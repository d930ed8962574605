"""From rig logs to forecasts, on a simulated tunnel."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import load_champion, schema
from rockcore.simulate.tunnel import write_campaign

QUICK = "--families linear --repeats 5 --json"
SIZE = {"holes_per_round": 6, "samples_per_hole": 20}


def test_new_rounds_are_forecast_and_later_set_against_their_records(rockcore):
    write_campaign("first", 1, 30, **SIZE)
    write_campaign("elsewhere", 1, 2, site="other", seed=1, **SIZE)
    told = rockcore(f"train first --table sdf --target explosives_kg --name charge {QUICK}").json
    assert (told["rows"], told["grouped_by"], told["published"]) == (
        180,
        "stretch of neighbouring rounds",
        True,
    )
    assert "ahead" in told["protocols"]
    assert not {"overbreak_m3", "powder_factor_kg_m3", "chainage_m"} & set(told["inputs"])
    assert rockcore("export quality --study charge").rows["dimensionality"].tolist() == [8, 24, 28]

    write_campaign("next", 31, 1, records=False, **SIZE)
    by_hole = rockcore("predict charge next --report page.html").rows
    assert by_hole["collar_x_m"].notna().sum() == 6
    assert "The face of round" in Path("page.html").read_text()
    assert [each["forecasts"] for each in rockcore("ingest next elsewhere --json").json] == [
        {"charge": 6},
        {},
    ]
    assert rockcore("ingest next --json").json[0]["forecasts"] == {}
    assert rockcore("export predictions").rows["measured"].isna().all()

    write_campaign("next", 31, 1, **SIZE)
    rockcore("ingest next")
    forecasts, landed = (
        rockcore("export predictions").rows,
        rockcore("export sdf").rows.query("round == 'R0031'"),
    )
    assert forecasts["measured"].tolist() == landed["explosives_kg"].tolist()
    assert forecasts["predicted"].to_numpy() == pytest.approx(by_hole["predicted"])
    assert forecasts["predicted"].to_numpy() == pytest.approx(
        load_champion("charge").predict(landed)
    )
    assert rockcore("retrain charge --json").json["rows"] == 186
    champion = load_champion("charge")
    assert champion.predict(landed.rename(columns=str.upper)) == pytest.approx(
        champion.predict(landed)
    )
    retyped = landed.assign(boom=landed["boom"].astype(float)).drop(columns="bit_diameter_mm")
    assert champion.predict(retyped) == pytest.approx(champion.predict(landed))
    notes = champion.assess(landed.assign(rig="new").drop(columns="boom"))["note"]
    assert notes.str.contains("boom is missing; its rig has no baseline").all()
    (log := next(Path("next").glob("MW*"))).write_bytes(log.read_bytes()[:-200])
    assert len(rockcore("predict charge next", code=2).rows) == 5
    assert rockcore("ingest first --campaign again --json").json[0]["forecasts"] == {}


def test_a_hold_names_the_records_at_fault_and_withdrawing_them_keeps_the_screen(rockcore):
    write_campaign("first", 1, 30, **SIZE)
    rockcore(f"train first --table sdf --target explosives_kg --name charge {QUICK}")

    def land(name, first_round, rounds, times):
        write_campaign(f"{name}-logs", first_round, rounds, records=False, **SIZE)
        blasts = next(
            each
            for each in write_campaign("all", first_round, rounds, **SIZE)
            if "blasts" in each.name
        )
        records = pd.read_csv(blasts)
        records.assign(explosives_kg=times * records["explosives_kg"]).to_csv(
            f"{name}.csv", index=False
        )
        rockcore(f"ingest {name}-logs {name}.csv --table rounds")
        return rockcore("retrain charge --json").json

    assert list(land("slip", 31, 2, 10)["held"]) == ["slip"]
    assert land("sound", 33, 2, 1)["rows"] == 192
    rockcore("withdraw slip")
    assert list(land("again", 35, 2, 10)["held"]) == ["again"]


def test_records_that_join_no_log_are_named_as_the_cause(rockcore):
    blasts = next(each for each in write_campaign("first", 1, 6, **SIZE) if "blasts" in each.name)
    pd.read_csv(blasts).assign(site="elsewhere").to_csv(blasts, index=False)
    assert "joins a log" in rockcore("train first --table sdf --target explosives_kg", code=2).err


def test_a_model_of_cores_predicts_each_sample_of_raw_logs(rockcore):
    write_campaign("first", 1, 30, **SIZE)
    assert rockcore(f"train first --target ucs_mpa --name ucs {QUICK}").json["table"] == "cores"
    write_campaign("next", 31, 1, records=False, **SIZE)
    rows = rockcore("predict ucs next").rows
    assert len(rows) == rows[["predicted", "x_m"]].dropna().shape[0] == 6 * 20
    assert not rows.loc[rows["note"].str.startswith("collaring", na=False), "in_domain"].any()


def test_a_flat_table_of_samples_gets_a_row_for_each_row_in_its_order(rockcore):
    write_campaign("first", 1, 30, **SIZE)
    rockcore(f"train first --table df --target explosives_kg --name charge {QUICK}")
    write_campaign("next", 31, 1, records=False, **SIZE)
    samples = rockcore("inspect next --csv").rows[
        ["site", "round", "hole", "depth_m", "rig", "boom", "time", *schema.CHANNELS]
    ]
    samples.to_csv("flat.csv", index=False)
    rows = rockcore("predict charge flat.csv").rows
    assert list(rows)[: samples.shape[1]] == list(samples)
    assert rows["depth_m"].equals(samples["depth_m"])
    assert (
        np.corrcoef(rows["predicted"], rockcore("predict charge next").rows["predicted"])[0, 1]
        > 0.99
    )


def test_a_cut_file_is_refused_by_name_and_the_others_land(rockcore):
    log = next(
        path for path in write_campaign("week", 1, 1, **SIZE) if b"DRMWD" in path.read_bytes()
    )
    log.write_bytes(log.read_bytes()[:-200])
    assert log.name in rockcore("ingest week", code=2).err
    assert len(rockcore("export samples").rows) == 5 * 20
    assert list(rockcore("campaigns --json").json[0]["refused"]) == [log.name]


def test_blast_mwd_scores_three_datasets_on_the_same_holes(rockcore):
    write_campaign("first", 1, 15, holes_per_round=3, log_format="boomer")
    told = rockcore("train first --preset blast-mwd --name c --repeats 2 --json").json
    assert (set(told["datasets"]), told["failed"]) == ({"df", "sdf", "ddf"}, {})
    scores = rockcore("export datasets --study c").rows
    assert scores["holes"].nunique() == 1
    assert set(scores["family"]) == {
        "mean",
        "linear",
        "random_forest",
        "mlp",
        "transformer",
        "blend",
    }
