import pytest

QUICK = "--families linear,extra_trees --repeats 5 --json"


@pytest.mark.parametrize(
    ("file", "target", "rows"),
    [
        ("lab/seybaplaya.csv", "UltimateStress", 134),
        ("lab/taupo.xlsx", "UCS_Mpa", 113),
    ],
)
def test_a_lab_file_trains_as_it_is(rockcore, shared_data, file, target, rows):
    told = rockcore(f"train {QUICK}", shared_data / file, "--target", target).json
    assert told["rows"] == rows
    assert len(rockcore("predict", told["study"], shared_data / file, "--version", 1).rows) >= rows


def test_the_forth_files_publish_a_champion_grouped_by_borehole(rockcore, shared_data):
    told = rockcore(
        f"train --target ucs_mpa {QUICK}", *sorted(shared_data.glob("ags/forth-*.ags"))
    ).json
    assert (told["rows"], told["groups"], told["grouped_by"], told["published"]) == (
        301,
        123,
        "hole",
        True,
    )
