"""What reports say. tests/stack looks at them in a browser."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import Project
from rockcore.pipeline.predict.files import predict_paths
from rockcore.report.prediction_page import prediction_page
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign

QUICK = {"families": "linear", "repeats": 5}


def first_screen(page):
    header = page.partition("<header>")[2].partition("</header>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", header)).split())


def test_a_stored_report_follows_every_decision(tmp_path):
    site = Project(tmp_path / "store", workers=1)

    def land(name, rows):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        site.ingest(tmp_path / f"{name}.csv", table="lab")

    def stored(version):
        return first_screen(
            Path(site.store.url, f"studies/ucs/reports/v{version}.html").read_text()
        )

    land("first", lab.cores(90))
    site.train(table="lab", target="ucs_mpa", name="ucs", **QUICK)
    assert "Use version 1" in stored(1) and "the lower bound" in stored(1)
    land("second", lab.cores(36, seed=1))
    site.retrain("ucs")
    assert "Version 2 took its place" in stored(1)

    land("spoiled", lab.cores(36, seed=2).eval("ucs_mpa = 10 * ucs_mpa"))
    site.retrain("ucs")
    assert "'spoiled' is held" in stored(2)

    site.rollback("ucs", "The press was <b>faulty")
    assert "it was rolled back" in stored(2) and "The press was <b>faulty." in stored(2)
    assert "was published" not in stored(2)
    assert "Use version 1" in stored(1) and "'spoiled' is held" in stored(1)

    site.withdraw("first")
    assert "It learned from first, withdrawn since." in stored(1)
    assert [site.restore(name).changed for name in ("first", "spoiled", "second")] == [
        True,
        True,
        False,
    ]
    assert "withdrawn" not in stored(1) and "is held" not in stored(1)


def test_a_refused_version_says_so_until_it_is_promoted(tmp_path):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.uniform(50, 150, (60, 3)), columns=["a", "b", "ucs_mpa"])
    noise.to_csv(tmp_path / "noise.csv", index=False)
    site = Project(tmp_path / "store", workers=1)
    report = Path(site.train(tmp_path / "noise.csv", target="ucs_mpa", name="ucs", **QUICK).report)
    said = first_screen(report.read_text())
    assert "Do not use version 1" in said
    assert f"Design with the results {noise['ucs_mpa'].quantile(0.05):.3g} MPa" in said
    for rows in (noise, tmp_path / "noise.csv"):
        with pytest.warns(UserWarning, match="Version 1 was refused"):
            site.predict("ucs", rows, version=1)

    site.promote("ucs", 1, "Better than nothing")
    said = first_screen(report.read_text())
    assert "Use version 1" in said and "Better than nothing" in said
    assert "not published" not in said
    assert site.champion("ucs").warning == ""


def test_a_predictions_page_has_a_line_for_each_round(tmp_path):
    size = {"holes_per_round": 4, "samples_per_hole": 12}
    write_campaign(tmp_path / "first", 1, 30, **size)
    write_campaign(tmp_path / "next", 31, 2, records=False, **size)
    site = Project(tmp_path / "store", workers=1)
    site.train(tmp_path / "first", table="sdf", target="explosives_kg", name="charge", **QUICK)
    champion = site.champion("charge", 1)
    found = predict_paths(champion, [str(tmp_path / "next")], 0.9, None, [])
    (rows,) = found.parts
    rows = rows.assign(in_domain=rows.index != 5, note=np.where(rows.index == 5, "odd hole", ""))
    page = prediction_page(champion, [rows], found.of_logs, 0.9).decode()

    said = first_screen(page)
    for name, own in rows.groupby("round"):
        assert f"Round {name} {own['predicted'].mean():.3g} kg" in said
        assert f"Stock for {own['upper'].mean():.3g} kg: it is 95% sure to be no more" in said
    assert "That is not a charge to load" in said and "Design with" not in said
    assert "the whole round's explosives, not its own share" in said
    assert "Out of domain: 1 of its 4 rows" in said
    listing = page.partition("Rows out of domain")[2].partition("</table>")[0]
    assert "odd hole" in listing
    assert 'data-csv="row,round,hole,predicted,lower,upper,in_domain,note,' in page
