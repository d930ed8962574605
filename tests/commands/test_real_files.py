import pytest

QUICK = "--families linear --repeats 2 --name s --json"


@pytest.mark.parametrize(
    ("file", "target", "rows", "all_rows"),
    [
        ("lab/seybaplaya.csv", "UltimateStress", 134, 134),
        ("lab/taupo.xlsx", "UCS_Mpa", 113, 126),
        ("lab/Rae2020_DynamicExperiments.xlsx", "strength", 49, 60),
        ("lab/Rae2020_QStaticExperiments.xlsx", "strength", 17, 17),
        ("lab/CaMa.xlsx", "strength", 20, 23),
        ("lab/TaQu.xlsx", "strength", 20, 20),
        ("lab/concrete.csv", "Concrete compressive strength", 1030, 1030),
        ("lab/concrete.xls", "Concrete compressive strength", 1030, 1030),
        ("blasting/explosives.csv", "total", 873, 873),
    ],
)
def test_a_real_file_trains_and_predicts_as_it_is(
    rockcore, shared_data, file, target, rows, all_rows
):
    told = rockcore(f"train {QUICK}", shared_data / file, "--target", target).json
    assert told["rows"] == rows
    assert "Strength (MPa) σ" not in told["inputs"]
    assert len(rockcore("predict s --version 1", shared_data / file).rows) == all_rows
    if target == "total":
        assert "computed from" in " ".join(told["cautions"])


def test_the_forth_files_publish_a_champion_grouped_by_borehole(rockcore, shared_data):
    told = rockcore(
        "train --target ucs_mpa --effort quick --repeats 10 --json",
        *sorted(shared_data.glob("ags/forth-*.ags")),
    ).json
    assert (told["rows"], told["groups"], told["grouped_by"], told["published"]) == (
        301,
        123,
        "hole",
        True,
    )
