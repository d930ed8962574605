"""A table has the terms of its English twin, whether or not a glossary has its column names."""

import numpy as np
import pandas as pd
import pytest

from rockcore.study.definition import Study
from rockcore.study.terms.settle import Terms, settle_terms
from tests.study.examples import CASES, same_groups, snapshot_of

LANGUAGES = CASES / "languages"
MINES = ["Alder", "Birch", "Cedar", "Dunn", "Elm", "Fir", "Gorse", "Hazel", "Ivy", "Juniper"]
# Hungarian, which no glossary has: mine; and porosity, modulus, load, yield stress, strength.
UNKNOWN = "Bánya"
HUNGARIAN = ["Hézag (%)", "Rugalmasság (GPa)", "Törőerő (kN)", "Folyás (MPa)", "Szilárdság (MPa)"]


def terms(rows, **settings):
    """The inputs by their places in the table, and each row's group."""
    snapshot = snapshot_of(rows, target=rows.columns[-1], **settings)
    inputs = [list(rows).index(name) for name in snapshot.roles.inputs]
    return inputs, pd.factorize(snapshot.rows["_group"])[0].tolist()


def cores(values, column_name=UNKNOWN, offset_mpa=30, each=12, seed=0):
    """Simulated cores in blocks of one value, each of which shifts the strength."""
    random = np.random.default_rng(seed)
    porosity = random.uniform(2, 15, len(values) * each)
    offsets = offset_mpa * random.permutation(np.linspace(-1.7, 1.7, len(values)))
    strength = 150 - 2 * porosity + offsets.repeat(each) + random.normal(0, 5, len(porosity))
    return pd.DataFrame(
        {column_name: np.repeat(values, each), "Porosity": porosity, "UCS": strength}
    )


def shuffled(rows):
    return rows.sample(frac=1, random_state=0).reset_index(drop=True)


def with_holes(rows, names):
    return pd.concat([pd.Series(names, name="Borehole"), rows], axis=1)


@pytest.mark.parametrize(
    "case",
    [
        *(f"site-column/{name}" for name in ("chinese", "german", "spanish", "english-colliery")),
        *(f"same-test/{name}" for name in ("chinese", "german", "spanish", "portuguese")),
        "same-test/triaxial",
    ],
)
def test_a_table_has_the_terms_of_its_english_twin(case):
    path = LANGUAGES / f"{case}.csv"
    rows = pd.read_csv(path)
    inputs, groups = terms(rows)
    assert (inputs, groups) == terms(pd.read_csv(path.with_name("english.csv")))
    assert inputs == [1, 2]
    assert same_groups(groups, rows.iloc[:, 0])


@pytest.mark.parametrize(
    "rows",
    [
        cores(MINES),
        shuffled(cores(MINES)),
        cores(MINES[:4]),
        cores(range(101, 113)),
        cores([f"{one}{other}" for one in MINES for other in MINES], each=2),
        with_holes(cores(MINES), [f"BH{row // 4}" for row in range(120)]),
        with_holes(cores(MINES), [f"BH{row % 6}" for row in range(120)]),
        with_holes(cores(MINES[:4], each=30), [f"BH{row // 5}" for row in range(120)]),
        with_holes(cores(MINES[:2], each=60), [f"BH{row // 5}" for row in range(120)]),
    ],
    ids=[
        "sorted", "shuffled", "four", "numbered", "two rows each", "holes", "each has a BH1",
        "four with holes", "two with holes",
    ],
)  # fmt: skip
def test_sites_under_an_unknown_column_name_are_treated_as_mines_are(rows):
    inputs, groups = terms(rows)
    assert (inputs, groups) == terms(rows.rename(columns={UNKNOWN: "Mine"}))
    assert list(rows).index(UNKNOWN) not in inputs


def test_chance_does_not_make_a_site_in_a_short_table():
    tables = [cores(MINES[:5], offset_mpa=0, each=4, seed=seed) for seed in range(20)]
    assert [terms(rows)[0] for rows in tables] == [[0, 1]] * 20


def test_a_site_is_found_where_the_target_is_a_class():
    rows = cores(MINES).assign(UCS=lambda rows: np.where(rows["UCS"] > 130, "hard", "soft"))
    assert same_groups(terms(rows)[1], rows[UNKNOWN])


ROCKS = ["Granit", "Gneis", "Mergel", "Sandstein", "Kalkstein", "Störung"]


@pytest.mark.parametrize(
    "rows",
    [
        cores(ROCKS),
        cores(["花岗岩", "泥岩", "砂岩", "灰岩", "页岩", "煤"]),
        cores(["I", "II", "III", "IV", "V"]),
        cores(MINES, "Cement type"),
        cores(MINES, "Tipo de cemento"),
        cores(["száraz", "nedves"], each=30),
        with_holes(cores(["száraz", "nedves"], each=30), [f"BH{row % 6}" for row in range(60)]),
        shuffled(cores(MINES[:4], each=30)),
        cores(MINES, offset_mpa=0),
        with_holes(shuffled(cores(MINES)), [f"BH{row // 10}" for row in range(120)]),
        cores(MINES).assign(Chainage=np.arange(120) * 4.0).iloc[:, [3, 0, 1, 2]],
        cores(range(10)).assign(UCS=lambda rows: 90 + rows["Porosity"] + 40 * (rows[UNKNOWN] > 4)),
    ],
    ids=[
        "rocks", "Chinese rocks", "Roman classes", "a type", "a Spanish type", "two states",
        "two states of each hole", "a few mixed", "no effect", "changes down a hole",
        "zones of a drive", "a count",
    ],
)  # fmt: skip
def test_a_class_under_an_unknown_column_name_stays_an_input(rows):
    roles = snapshot_of(rows, target="UCS").roles
    assert rows.columns[-3] in roles.inputs
    assert not any("name sites" in note for note in roles.notes)


@pytest.mark.parametrize(
    "settings",
    [{"inputs": [UNKNOWN, "Porosity"]}, {"group": "none"}, {"meanings": {UNKNOWN: "class"}}],
)
def test_the_user_may_say_that_it_is_a_class(settings):
    assert terms(cores(MINES), **settings)[0] == [0, 1]


def test_the_results_of_one_test_are_known_by_their_units_and_values():
    random = np.random.default_rng(0)
    strength = random.uniform(40, 160, 60)
    scatter = random.uniform(0.8, 1.2, (4, 60))
    values = [1000 / strength * scatter[0], 0.3 * strength * scatter[1], 2.29 * strength]
    values += [0.7 * strength * scatter[2], strength]
    rows = pd.DataFrame(dict(zip(HUNGARIAN, values, strict=True)))
    rows.insert(0, "Húzás (MPa)", 0.1 * strength * scatter[3])  # a tensile strength
    rows.insert(0, "E dyn (GPa)", 0.4 * strength * scatter[3])
    assert terms(rows)[0] == [0, 1, 2]


def test_a_few_kilograms_to_the_cubic_metre_beside_a_charge_are_its_powder_factor():
    factor = np.random.default_rng(0).uniform(1, 2, 30)
    rows = pd.DataFrame({"Sűrűség (kg/m3)": 2400 + 200 * factor, "Fajlagos (kg/m3)": factor})
    assert terms(rows.assign(**{"Charge (kg)": 200 * factor}))[0] == [0]


def test_a_retrain_keeps_the_sites_though_the_new_rows_would_not_show_them():
    first = snapshot_of(cores(MINES), target="UCS")
    assert f"{UNKNOWN} is taken to name sites" in first.roles.notes[0]
    later = cores([*MINES, "Larch"], offset_mpa=0)
    roles, groups = settle_terms(later, Study(target="UCS", table="t"), Terms.of(first))
    assert roles.inputs == ["Porosity"]
    assert same_groups(groups, later[UNKNOWN])


def test_a_simulated_chinese_table_of_many_mines_has_the_terms_of_its_english_twin():
    random = np.random.default_rng(0)
    mine = np.sort(random.integers(0, 124, 600))
    strength = np.exp(random.normal(3.7, 0.5, 124)[mine] + random.normal(0, 0.2, 600))
    columns = {
        ("矿名", "Mine"): [chr(0x4E00 + 7 * each) + "山" for each in mine],
        ("省份", "Province"): [chr(0x5E00 + each % 15) + "省" for each in mine],
        ("岩性", "Lithology"): random.choice(["泥岩", "砂岩", "粉砂岩", "煤", "灰岩"], 600),
        ("密度（kg*m3）", "Density"): random.normal(2500, 100, 600),
        ("弹性模量（Gpa）", "Elastic modulus (GPa)"): strength * random.uniform(0.2, 0.4, 600),
        ("体积模量（Gpa）", "Bulk modulus (GPa)"): strength * random.uniform(0.1, 0.3, 600),
        ("抗拉强度（MPa）", "Tensile strength (MPa)"): strength * random.uniform(0.03, 0.2, 600),
        ("抗压强度/MPa", "Compressive strength (MPa)"): strength,
    }
    chinese, english = (
        terms(pd.DataFrame({names[language]: values for names, values in columns.items()}))
        for language in (0, 1)
    )
    assert chinese == english
    assert chinese[0] == [1, 2, 3, 6]
    assert same_groups(chinese[1], mine)
