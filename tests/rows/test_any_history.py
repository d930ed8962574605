"""After any sequence of landings, a table is what a simple model of the rules says."""

import re
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from rockcore import Project

CELLS = ("ucs_mpa", "is50_mpa", "vp_m_s")
NAMES = st.sampled_from("abc")
PICKS = st.integers(0, 99)


class Site(RuleBasedStateMachine):
    """Every value is used once, so each can be looked for.

    `files` has, for each file that counts, each specimen's cells and when they were asserted.
    """

    def __init__(self, table, has_ids):
        super().__init__()
        self.table, self.has_ids, self.folder = table, has_ids, TemporaryDirectory()
        self.project = Project(Path(self.folder.name, "store"), workers=1)
        self.files, self.withdrawn, self.read = [], set(), set()
        self.numbers, self.turns = count(1), count(1)

    def teardown(self):
        self.folder.cleanup()

    def value(self, name):
        return {"ucs_mpa": 50, "is50_mpa": 2, "vp_m_s": 3000}[name] + next(self.numbers) / 64

    def specimens(self, how_many):
        turn = next(self.turns)
        return {
            next(self.numbers): {name: (self.value(name), turn) for name in CELLS}
            for _ in range(how_many)
        }

    def send(self, name, rows, **options):
        lines = [
            {"site": "P", "hole": "BH-1", "depth_m": specimen, "specimen": f"S{specimen}"}
            if self.has_ids
            else {}
            for specimen in rows
        ]
        for line, cells in zip(lines, rows.values(), strict=True):
            line |= {column: value for column, (value, _) in cells.items()}
            self.read |= {value for value, _ in cells.values()}
        pd.DataFrame(lines).to_csv(path := Path(self.folder.name, f"{name}.csv"), index=False)
        self.project.ingest(path, table=self.table, **options)

    def pick(self, number):
        return self.files[number % len(self.files)]

    @initialize()
    def start(self):
        self.send_new_rows("z", 4)

    @rule(name=NAMES, rows=st.integers(4, 6))
    def send_new_rows(self, name, rows):
        self.files.append((name, self.specimens(rows)))
        self.send(*self.files[-1])

    @rule(file=PICKS)
    def send_again(self, file):
        self.send(*self.pick(file))

    @rule(
        file=PICKS,
        row=PICKS,
        column=st.sampled_from(CELLS),
        added=st.integers(0, 2),
        drops=st.booleans(),
    )
    def revise(self, file, row, column, added, drops):
        name, rows = self.pick(file)
        if len(rows) > 1:
            rows[list(rows)[row % len(rows)]][column] = (self.value(column), next(self.turns))
            if drops and len(rows) > 3:
                del rows[list(rows)[(row + 1) % len(rows)]]
            rows |= self.specimens(added)
            self.send(name, rows)

    @precondition(lambda self: self.has_ids)
    @rule(file=PICKS, row=PICKS)
    def correct_from_another_file(self, file, row):
        rows = self.pick(file)[1]
        cells = {"ucs_mpa": (self.value("ucs_mpa"), next(self.turns))}
        self.files.append((f"fix{next(self.numbers)}", {list(rows)[row % len(rows)]: cells}))
        self.send(*self.files[-1])

    @rule(file=PICKS)
    def send_a_copy(self, file):
        if len(rows := self.pick(file)[1]) > 1:
            copy = {specimen: dict(cells) for specimen, cells in rows.items()}
            self.files.append((f"copy{next(self.numbers)}", copy))
            self.send(*self.files[-1])

    @rule(name=NAMES)
    def replace(self, name):
        self.files = [*(each for each in self.files if each[0] != name), (name, self.specimens(4))]
        self.send(*self.files[-1], replace=True)

    @rule(file=PICKS)
    def withdraw_or_restore(self, file):
        if (name := self.pick(file)[0]) != "z":
            (self.project.restore if name in self.withdrawn else self.project.withdraw)(name)
            self.withdrawn ^= {name}

    @invariant()
    def every_value_is_current_or_listed(self):
        expected = {}
        for name, rows in self.files:
            for specimen, cells in rows.items() if name not in self.withdrawn else ():
                latest = expected.setdefault(specimen, {})
                for column, cell in cells.items():
                    latest[column] = max(cell, latest.get(column, cell), key=lambda each: each[1])
        table = self.project.table(self.table)
        current = [sorted(row.dropna()) for _, row in table[list(CELLS)].iterrows()]
        assert sorted(current) == sorted(
            sorted(v for v, _ in each.values()) for each in expected.values()
        )
        assert table["_row_id"].is_unique

        listed = self.project.table("replaced")
        assert listed.loc[listed["reason"] != "withdrawn", "by_file"].notna().all()
        gone = {float(each) for text in listed["value"] for each in re.findall(r"\d+\.?\d*", text)}
        assert self.read <= gone.union(*current)


@pytest.mark.parametrize(("table", "has_ids"), [("lab", True), ("lab", False), ("cores", True)])
def test_every_row_ever_read_is_current_or_listed_with_what_replaced_it(table, has_ids):
    quick = settings(max_examples=2 if table == "cores" else 4, stateful_step_count=8)
    run_state_machine_as_test(lambda: Site(table, has_ids), settings=quick)
