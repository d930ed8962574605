"""Which spellings are one class, and where a class that arrives later belongs."""

import numpy as np
import pandas as pd
import pytest

from rockcore import load_champion
from rockcore.learn.inputs import UNSEEN, Inputs
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles
from rockcore.study.terms.class_order import place_classes
from rockcore.study.terms.classes import settle_classes
from tests.study.examples import CASES

QUICK = {"name": "s", "families": "linear", "repeats": 5}


@pytest.mark.parametrize(
    "order",
    [
        "*A,B,C",
        "A,*A/B,B,C,*D",
        "II,*II/III,III,IV,V",
        "II,*III-II,III,*III to IV,IV",
        "II,*III,IV,V,*V/VI",
        "VII,VIII,*IX,*X",
        "III,IVa,*IVb,*IV/V,V",
        "Ⅱ级,*Ⅱ~Ⅲ级,Ⅲ级,*Ⅳ级",
        "Class 1,*Class 1/2,Class 2,*Class 3",
        "3,*4a,4b,*4.5,5",
        "Q8,Q9,*Q10",
        "*-1,0,1,*1-2,2",
        "good,*good/fair,fair,*Poor to fair,poor,very poor",
    ],
)
def test_a_starred_class_finds_its_place_whichever_way_the_order_runs(order):
    for names in (order.split(","), order.split(",")[::-1]):
        known = [name for name in names if name[0] != "*"]
        new = sorted(name[1:] for name in names if name[0] == "*")
        assert place_classes(known, new) == ([name.lstrip("*") for name in names], [])


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("good,poor", "bad"),
        ("II,III,IV", "II/IV"),
        ("II,III,IV", "III+"),
        ("II,II/III,III", "II-III"),
        ("II,III,IV", "3"),
        ("1,2,3", "99"),
        ("A,B,C", "X"),
        ("A,B,C", "n/a"),
        ("B,A,C", "D"),
        ("I,II,fault", "III"),
    ],
)
def test_a_class_whose_name_does_not_show_its_place_is_not_placed(known, new):
    assert place_classes(known.split(","), [new]) == (known.split(","), [new])


@pytest.mark.parametrize(
    ("given", "stored", "expected"),
    [
        ("II,III,IV", "II,III,IV,II/III", "II,II/III,III,IV"),
        ("3,4,4a", "3,3.0,4,4a", "3,4,4a"),
        ("unordered", "3,3.0,4a", "3,4a"),
    ],
)
def test_a_retrain_mends_the_classes_that_an_earlier_release_stored(given, stored, expected):
    study = Study(target="grade", classes=given.split(","))
    earlier = Roles("t", "grade", [], {}, "", classes=stored.split(","))
    rows = pd.DataFrame({"grade": stored.split(",") * 3})
    assert settle_classes(rows, "grade", study, earlier)[0] == expected.split(",")


def test_a_later_class_is_placed_or_asked_about(project):
    case, options = CASES / "scores/class-order", {"target": "support_class", **QUICK}
    project.train(case / "jan.csv", classes="II,III,IV,V", **options)
    project.ingest(case / "feb.csv", table="s")
    assert project.retrain("s").classes == ["II", "II/III", "III", "IV", "V"]
    assert project.predict("s", pd.DataFrame({"rate": [0.3]}))["cautious"][0] in ("II", "II/III")

    pd.DataFrame({"hole": ["C1"], "rate": 5, "support_class": "fault"}).to_csv(
        "mar.csv", index=False
    )
    project.ingest("mar.csv", table="s")
    run = project.retrain("s")
    assert not run.published
    assert "mar.csv, line 2: support_class is 'fault'" in run.resting
    classes = ["II", "II/III", "III", "IV", "V", "fault"]
    assert project.train(table="s", classes=classes, **options).classes == classes


def test_a_whole_number_is_one_class_however_it_is_written(project):
    case = CASES / "scores/class-as-float"
    project.train(case / "rounds.csv", target="Bolts", inputs="Support,Span", **QUICK)
    from_file = project.predict("s", case / "next.csv")
    assert from_file["predicted"].tolist() == pytest.approx([10.6, 39.3], abs=0.1)
    assert from_file["in_domain"].all()
    for support in ([3, 5], np.float32([3, 5]), ["3.00", " 5,0"]):
        rows = pd.DataFrame({"Support": support, "Span": [6.5, 7.5]})
        assert load_champion("s").predict(rows) == pytest.approx(from_file["predicted"])


def test_levels_are_merged_in_training_and_in_a_model_that_an_earlier_release_stored():
    rows = pd.DataFrame({"Support": ["3", "3.0", "4a", "5", "3.5"]})
    assert Inputs.of(rows).levels == {"Support": ["3", "3.5", "4a", "5"]}
    stored = Inputs([], {"Support": ["3.0", "4a", "5.0", "3"]})
    assert stored.read(rows)[:, 0].tolist() == [0, 0, 1, 2, UNSEEN]
