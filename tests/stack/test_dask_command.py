"""The command `train`, with its tasks on a Dask cluster."""

import json
import subprocess

from rockcore.simulate import lab
from tests.processes import COMMAND, environment
from tests.stack import parts


def test_a_study_of_classes_gives_the_same_scores_on_dask(project, tmp_path):
    lab.cores(60).to_csv("cores.csv", index=False)
    study = {"target": "rock_type", "families": "discriminant", "repeats": 2}
    cluster, address = parts.dask(tmp_path, environment())
    try:
        options = [f"--{name}={value}" for name, value in study.items()]
        said = subprocess.check_output(
            [COMMAND, "train", "cores.csv", "--store=on-dask", "--json", *options],
            env=environment(ROCKCORE_DASK_ADDRESS=address),
            timeout=300,
        )
    finally:
        for part in cluster:
            part.kill()
    here = project.train("cores.csv", **study).leaderboard["brier_by_repeat"]
    assert [row["brier_by_repeat"] for row in json.loads(said)["leaderboard"]] == here.tolist()
