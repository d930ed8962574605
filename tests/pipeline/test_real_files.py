import pytest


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
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_real_file_trains_and_predicts_as_it_is(
    project, shared_data, file, target, rows, all_rows
):
    run = project.train(shared_data / file, target=target, name="s", families="linear", repeats=2)
    assert run.rows == rows
    assert "Strength (MPa) σ" not in run.inputs
    assert len(project.predict("s", shared_data / file, version=1)) == all_rows
    if target == "total":
        assert {"pyro1", "anfo,kg", "kg/m3"} <= set(run.left)


def test_the_forth_files_publish_a_champion_grouped_by_borehole(project, shared_data):
    files = sorted(shared_data.glob("ags/forth-*.ags"))
    run = project.train(files, target="ucs_mpa", effort="quick", repeats=10)
    assert (run.rows, run.groups, run.grouped_by, run.published) == (301, 123, "hole", True)
