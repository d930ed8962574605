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


def test_a_fault_that_names_an_option_is_told_by_a_form_that_lacks_it():
    error = BadInput(Sentence("{} is not in {}.", "'--x'", Option("classes")), advice.OTHER_GROUP)
    assert for_form(error) == "'--x' is not in “classes”."


def test_advice_is_known_again_in_stored_text():
    for sentence in (*advice.ALL, advice.give_units(["Depth", "a {b}"])):
        stored = f"Column --name of --add is odd. {sentence} That is all."
        assert worded(stored, as_flag) == stored
        assert worded(stored, as_parameter).count("--") == 2
        assert for_form(stored) == "Column --name of --add is odd. That is all."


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
