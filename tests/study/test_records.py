"""A run's summary and a version, as their loaders read them."""

import shutil
import time
from pathlib import Path

from rockcore.simulate.tunnel import write_campaign
from rockcore.study.history import History


def test_the_loaders_give_a_run_of_the_first_format_what_it_lacks(project):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "store-1.zip", ".")
    history = History(project.store, "ucs")
    version = history.version(1)
    summary = history.run_of(version).summary
    assert (version.classes, version.derived, list(version.scores)) == ([], {}, ["rmse", "r2"])
    assert summary.headline.error == version.scores["rmse"] < summary.headline.baseline_error
    assert summary.metrics == summary.study.metrics
    assert (summary.rule, summary.derived) == (None, {})


def test_a_refused_version_that_is_promoted_forecasts_the_logs_that_land_later(project):
    size = {"holes_per_round": 2, "samples_per_hole": 12}
    write_campaign("first", 1, 24, **size)
    write_campaign("later", 25, 1, **size)
    study = {"name": "site", "table": "rounds", "families": "linear", "repeats": 2}
    project.train("first", target="explosives_kg", **study)
    project.promote("site", 1)
    assert not project.train(target="overbreak_m3", **study).published
    project.promote("site", 2)
    assert History(project.store, "site").version().catalog is None
    time.sleep(1)  # events are timed to the second
    (landing,) = project.ingest("later")
    assert landing.forecasts == {"site": 1}
