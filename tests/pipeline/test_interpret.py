"""`rockcore interpret` and `Project.interpret`, from files and from a store."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from rockcore import BadInput
from rockcore.pipeline.views.interpret import current_page, latest_findings, mark_announced, refresh
from rockcore.simulate.rounds import Conditions
from rockcore.simulate.tunnel import write_campaign
from tests.drilling.examples import log

# Round 1 has a weak zone across its whole face.
PLANTED = {
    "holes_per_round": 12,
    "samples_per_hole": 45,
    "seed": 5,
    "conditions": Conditions("planted"),
}


def test_the_command_writes_indices_zones_positions_and_a_page(rockcore):
    files = write_campaign("logs", 1, 1, **PLANTED)
    files[0].write_bytes(files[0].read_bytes()[:2000])
    answer = rockcore("interpret logs --zones z.csv --positions p.csv --report r.html", code=2)
    rows, zones, points = answer.rows, pd.read_csv("z.csv"), pd.read_csv("p.csv")
    assert list(rows) == [
        "site", "round", "hole", "depth_m", "chainage_m", "x_m", "y_m", "z_m", "hardness_index",
        "fracturing_index", "water_index", "specific_energy_mpa", "relative_specific_energy",
    ]  # fmt: skip
    assert list(zones)[:6] == ["site", "round", "hole", "from_m", "to_m", "kind"]
    assert zones[["hole", "kind"]].values.tolist() == [[hole, "weak"] for hole in range(2, 13)]
    assert points.iloc[:, :3].to_dict("list") == dict(
        zip("XYZ", rows[["x_m", "y_m", "z_m"]].T.values.tolist(), strict=True)
    )
    assert "across the whole face" in answer.err
    header, _, rest = Path("r.html").read_text().partition("</header>")
    assert all(words in header for words in ("round R0001", "1 weak zone", "are simulated"))
    assert files[0].name in rest
    assert not Path("rockcore-store").exists()


def test_a_line_of_a_log_that_cannot_be_read_is_named(project):
    write_campaign("logs", 1, 1, holes_per_round=2, log_format="boomer")
    path = next(Path("logs").glob("*.MWD"))
    path.write_text(path.read_text().replace("\n500\t", "\n5oo\t"))
    assert f"Set aside: {path.name}, line 25 (depth_m is" in project.interpret("logs").notes[-1]


def test_a_store_gives_what_its_files_do_and_keeps_it_as_more_land(project):
    write_campaign("first", 1, 2, **PLANTED)
    write_campaign("second", 3, 2, **PLANTED)
    from_files = project.interpret("first")
    project.ingest("first")
    pd.testing.assert_frame_equal(project.interpret().indices, from_files.indices)
    project.ingest("second")
    for name in ("indices", "zones"):
        before = getattr(from_files, name)
        pd.testing.assert_frame_equal(project.table(name)[list(before)][: len(before)], before)
    assert project.interpret().rounds["chainage_m"].tolist() == [100, 104.5, 109, 113.5]


def test_a_finding_is_announced_once_and_goes_with_its_campaign(project):
    assert latest_findings(project.store) == refresh(project.store) == []
    write_campaign("logs", 1, 1, **PLANTED)
    project.ingest("logs")
    (finding,) = refresh(project.store)
    assert (finding.kind, finding.holes) == ("weak", 12)
    assert finding.sentence.encode() in current_page(project.store)
    mark_announced(project.store, finding)
    assert (refresh(project.store), latest_findings(project.store)) == ([], [finding])
    project.withdraw("logs")
    assert latest_findings(project.store) == refresh(project.store) == []
    assert current_page(project.store) is None


@pytest.mark.parametrize("table", ["df", "sdf"])
def test_a_champions_prediction_stands_beside_the_indices(project, table):
    write_campaign("first", 1, 25, holes_per_round=4, samples_per_hole=8)
    write_campaign("next", 26, 1, holes_per_round=4, samples_per_hole=8, records=False)
    quick = {"families": ["linear"], "repeats": 3, "effort": "quick"}
    project.train("first", table=table, target="explosives_kg", name="charge", **quick)
    project.promote("charge", 1)
    result = project.interpret("next", report="next.html")
    predicted = project.predict("charge", "next").astype({"hole": "str"})
    both = result.indices.merge(predicted, on=["hole", "depth_m"] if table == "df" else "hole")
    assert len(both) == len(result.indices)
    assert both["predicted_charge"].tolist() == pytest.approx(both["predicted"].tolist())
    assert "Predicted explosives" in Path("next.html").read_text()


def test_lost_holes_are_named_and_logs_with_nothing_sound_are_refused(project, rockcore):
    short = log("B7", rows=3).drop(columns="log_id")
    short.to_csv("short.csv", index=False)
    pd.concat([short, log("B8").drop(columns="log_id")]).to_csv("both.csv", index=False)
    assert "hole B7" in rockcore("interpret short.csv", code=2).err
    assert "no drill logs" in rockcore("interpret", code=2).err
    result = project.interpret("both.csv")
    assert b"<td>B7</td><td>too short</td>" in result.page()
    with pytest.raises(BadInput, match="No sample has a position"):
        _ = result.positions
    assert any("hole B7" in note for note in project.ingest("both.csv", table="samples")[0].notes)


def test_every_real_log_but_the_one_that_never_moved_is_interpreted(project, shared_data):
    for path in (shared_data / "mwd").iterdir():
        if path.suffix in (".guh", ".bor", ".jb2", ".jb3", ".jbt") or path.name[:2] in ("MW", "DQ"):
            shutil.copy(path, ".")
    result = project.interpret(".", report="real.html")
    assert result.indices.groupby(["site", "hole"]).ngroups == 9
    assert result.indices["hardness_index"].notna().all()
    notes = " ".join(result.notes)
    assert "taken from depth and time in hole B-2 (3" in notes
    assert "1 hole is lost" in notes


def test_changes_say_whether_the_store_has_logs_to_interpret(project):
    write_campaign("logs", 1, 1, holes_per_round=2, records=False)
    for name in ("before", "after"):
        Path(f"{name}.csv").write_text(f"hole,ucs_mpa\n{name},50\n")
    changes = [*project.ingest("before.csv"), project.withdraw("before")]
    changes += [*project.ingest("logs"), *project.ingest("after.csv"), project.withdraw("logs")]
    changes += [project.restore("logs")]
    assert [change.has_logs for change in changes] == [False] * 2 + [True] * 4


def test_the_page_follows_logs_that_land_while_nothing_serves(project):
    for number in (1, 2):
        write_campaign(f"round-{number}", number, 1, holes_per_round=3, records=False)
        project.ingest(f"round-{number}")
        assert f"R000{number}".encode() in current_page(project.store)
    project.withdraw("round-2")
    assert b"R0002" not in current_page(project.store)
