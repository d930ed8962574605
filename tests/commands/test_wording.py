"""Each front end words the same errors, questions and notes for its own users."""

import html
import pickle
import shutil
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from rockcore import BadInput, read_table
from rockcore.common import advice
from rockcore.common.errors import worded
from rockcore.common.wording import Option, Sentence, as_flag, as_parameter
from rockcore.flows.wording import for_form, path_in
from rockcore.simulate import lab
from rockcore.store.objects import Store
from rockcore.web.service import create_service

CASES = Path(__file__).parents[1] / "cases"
ODD_NAME = "{0} --table {x}.csv"


@pytest.fixture
def waiting(project):
    """A store in which a file with an odd name waits for its units, and the error that said so."""
    shutil.copytree(CASES / "rows/unit-appears", ".", dirs_exist_ok=True)
    project.ingest("jan.csv", table="lab")
    with pytest.raises(BadInput) as raised:
        project.ingest(Path("feb.csv").rename(ODD_NAME), table="lab", campaign="feb")
    return raised.value


def test_a_question_names_each_front_ends_own_option(waiting, project, rockcore):
    home = html.unescape(TestClient(create_service(project.store)).get("/").text)
    for text, option in (
        (str(waiting), '`units={"Depth": "UNIT", "UCS": "UNIT"}`'),
        (rockcore("campaigns").out, '--unit "Depth=UNIT" --unit "UCS=UNIT"'),
        (home, "“Depth=UNIT; UCS=UNIT” in the field “units”"),
    ):
        assert f"{ODD_NAME} has 'Depth (ft)'" in text
        assert f"Send it with {option}, giving the unit" in text
    assert for_form(waiting).endswith("in the headings. Answer this on the site's home page.")


def test_an_error_carries_its_option_through_a_pickle(project):
    Path("a.csv").write_text("x,y\n1,2\n")
    Path(ODD_NAME).write_text("--x,z\n1,2\n")
    with pytest.raises(BadInput) as raised:
        read_table(["a.csv", ODD_NAME])
    error = pickle.loads(pickle.dumps(raised.value))
    fault, remedy = error.args
    assert "{0} --table {x}" in fault and remedy.options == [Option("table")]
    expected = "{} Read one of them, or name a table with {} to read them as one."
    assert str(error) == expected.format(fault, "`table`")
    assert worded(error, as_flag) == expected.format(fault, "--table")
    assert for_form(error, ["table"]) == expected.format(fault, "the field “table”")
    assert for_form(error, ["sheet"]) == fault


def test_a_warning_names_a_parameter_at_the_callers_line(project):
    shutil.copytree(CASES / "rows/unit-appears", ".", dirs_exist_ok=True)
    with pytest.warns(UserWarning, match="Send it with `units=") as caught:
        project.ingest(["jan.csv", "feb.csv"], table="lab")
    assert caught[0].filename == __file__


def test_a_fault_that_names_an_option_is_told_by_a_form_that_lacks_it():
    error = BadInput(Sentence("{} is not in {}.", "'--x'", Option("classes")), advice.OTHER_GROUP)
    assert for_form(error) == "'--x' is not in “classes”."


def test_advice_is_known_again_in_stored_text():
    for sentence in (*advice.ALL, advice.give_units(["Depth", "a {b}"])):
        stored = f"Column --name of --add is odd. {sentence} That is all."
        assert worded(stored, as_flag) == stored
        assert worded(stored, as_parameter).count("--") == 2
        assert for_form(stored) == "Column --name of --add is odd. That is all."


def test_a_form_names_its_fields_and_its_files(project, prefect_server):
    from rockcore.flows.ingest import ingest
    from rockcore.flows.train import train

    rows = lab.cores(60).assign(grade=[1, 2, 3] * 20)
    project.store.put("uploads/a/cores.csv", rows.to_csv(index=False).encode())
    project.store.put("uploads/a/empty.csv", b"")
    asked = train(
        target="grade", path=project.store.where("uploads/a/cores.csv"), return_state=True
    )
    assert asked.is_failed() and "--" not in asked.message
    assert "give “1,2,3” in the field “classes”, from the best" in asked.message
    refused = ingest("./uploads/a/empty.csv", return_state=True)
    assert "empty.csv is empty" in refused.message and "uploads" not in refused.message


def test_a_page_offers_the_fields_that_it_has(project):
    client = TestClient(create_service(project.store))
    content = lab.cores(60).assign(grade=[1, 2, 3] * 20).to_csv(index=False)
    preview = client.post("/upload", files={"files": ("cores.csv", content)})
    asked = client.get(f"{preview.url.path}/study", params={"target": "grade"}).text
    assert "give “1,2,3” in the field “classes”" in asked and "--classes" not in asked


def test_advice_with_a_campaigns_name_is_known_again():
    stored = f"Both are kept. {advice.same_campaign('week 1.2')}\nRows: 4."
    assert 'with `campaign="week 1.2"`.\nRows' in worded(stored, as_parameter)
    assert for_form(stored) == "Both are kept.\nRows: 4."


def test_a_form_takes_any_spelling_of_a_path_in_the_store_and_no_other(tmp_path):
    store = Store(tmp_path / "store")
    store.put("uploads/a/b.csv", b"x")
    (outside := tmp_path / "outside.csv").write_text("x")
    place = store.where("uploads/a/b.csv")
    for path in ("uploads/a/b.csv", "./uploads//a/b.csv", "uploads\\a\\b.csv", place):
        assert path_in(store, path) == place
    for path in (str(outside), "../outside.csv", "uploads/../../outside.csv", f"{store.url}/.."):
        with pytest.raises(BadInput, match="only files inside the store"):
            path_in(store, path)
    assert for_form(f"{place} is empty.", (), store.url, "uploads/a/b.csv") == "b.csv is empty."


def test_a_command_that_calls_project_still_names_its_flags(project, rockcore):
    for table in ("east", "west"):
        Path(f"{table}.csv").write_text("id,strength\n1,4\n2,5\n")
        project.ingest(f"{table}.csv", table=table)
    with pytest.raises(BadInput, match="Name one with `table`"):
        project.characteristic(target="strength")
    assert "Name one with --table." in rockcore("characteristic --target strength", code=2).err
