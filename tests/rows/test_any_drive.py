"""However two headings' rounds land, restart and are corrected, each round is one row."""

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
    rule,
    run_state_machine_as_test,
)

from rockcore import Project
from rockcore.common import schema
from rockcore.rows.encoded import EncodedFile, KnownRecords
from rockcore.rows.matching import match, with_identity
from rockcore.rows.merge import merge
from rockcore.rows.revisions import compare_files

HEADINGS = st.sampled_from(["North", "South"])
PICKS = st.integers(0, 99)
COMPARED = ["date", "chainage_m", "explosives_kg"]


class InMemory:
    """The rules alone, with no store, so that many histories can be tried."""

    def __init__(self, table):
        self.known, self.files, self.numbers = KnownRecords(table), {}, count()

    def send(self, name, rows):
        cells = EncodedFile.of(rows := rows.assign(**{schema.LINE: range(len(rows))}))
        namesakes = {
            key: compare_files(cells, self.known, key) for key in self.files if key[0] == name
        }
        assert all(found.is_revision or found.is_unrelated for found in namesakes.values())
        revised = [key for key, found in namesakes.items() if found.is_revision]
        found = match(cells, self.known, revised)
        assert not found.undecided
        for key in revised:
            self.known.remove(key)
            del self.files[key]
        self.known.add(key := (name, str(next(self.numbers))), cells, found.identity)
        where = dict(zip(schema.SOURCE_FILE, key, strict=True))
        self.files[key] = with_identity(rows.assign(**where), cells, found.identity)

    def rows(self):
        return merge(pd.concat(self.files.values()))


class Stored:
    def __init__(self, table):
        self.table, self.folder = table, TemporaryDirectory()
        self.project = Project(Path(self.folder.name, "store"), workers=1)

    def send(self, name, rows):
        rows.to_csv(path := Path(self.folder.name, f"{name}.csv"), index=False)
        self.project.ingest(path, table=self.table)

    def rows(self):
        return self.project.table(self.table)


class Tunnel(RuleBasedStateMachine):
    """`truth` has each round as it should stand; `sheets` has each heading's as they were typed."""

    def __init__(self, site, names_headings):
        super().__init__()
        self.site, self.names_headings, self.numbers = site, names_headings, count(1)
        self.today, self.truth = pd.Timestamp("2025-01-01"), {}
        self.sheets, self.face_m = {"North": {}, "South": {}}, {"North": 100.0, "South": 5000.0}

    def send(self, name, records):
        rows = pd.DataFrame(list(records))
        self.site.send(name, rows if self.names_headings else rows.drop(columns="heading"))

    def charge_kg(self):
        return 200 + 7.5 * next(self.numbers)

    def pick(self, number):
        return list(self.truth)[number % len(self.truth)]

    def next_round(self, heading):
        sheet, key = self.sheets[heading], next(self.numbers)
        self.today += pd.Timedelta(days=1)
        self.face_m[heading] += 5
        sheet[key] = {
            "site": "A", "heading": heading, "round": len(sheet) + 1, "date": self.today,
            "chainage_m": self.face_m[heading], "explosives_kg": self.charge_kg(),
        }  # fmt: skip
        self.truth[key] = dict(sheet[key])
        return sheet[key]

    @initialize()
    def start(self):
        self.blast("North", 12, "sheet")

    @rule(heading=HEADINGS, rounds=st.integers(1, 4), sent=st.sampled_from(["sheet", "new file"]))
    def blast(self, heading, rounds, sent):
        new = [self.next_round(heading) for _ in range(rounds)]
        # With no heading to go by, a round beside the other drive's may be a correction of it.
        if sent == "sheet" or not self.names_headings:
            self.send(heading, self.sheets[heading].values())
        else:
            self.send(f"day-{next(self.numbers)}", new)

    @rule(heading=HEADINGS)
    def start_the_numbers_again(self, heading):
        self.today += pd.Timedelta(days=60)
        self.face_m[heading] += 200
        self.sheets[heading] = {}
        self.blast(heading, 3, "sheet")

    @rule(heading=HEADINGS)
    def start_the_numbers_again_with_one_round(self, heading):
        self.today += pd.Timedelta(days=60)
        self.face_m[heading] += 200
        self.sheets[heading] = {}
        self.send(f"day-{next(self.numbers)}", [self.next_round(heading)])

    @rule(heading=HEADINGS)
    def send_a_record_late(self, heading):
        self.today += pd.Timedelta(days=10)  # or it could be a correction of the other drive's
        late, prompt = self.next_round(heading), self.next_round(heading)
        for record in (prompt, late):
            self.send(f"day-{next(self.numbers)}", [record])

    @rule(row=PICKS)
    def correct_a_date(self, row):
        self.truth[key := self.pick(row)]["date"] -= pd.Timedelta(days=1)
        self.send(f"fix-{next(self.numbers)}", [self.truth[key]])

    @rule(row=PICKS)
    def correct_a_charge(self, row):
        self.truth[key := self.pick(row)]["explosives_kg"] = self.charge_kg()
        self.send(f"fix-{next(self.numbers)}", [self.truth[key]])

    @rule(row=PICKS)
    def send_a_round_again(self, row):
        self.send(f"again-{next(self.numbers)}", [self.truth[self.pick(row)]])

    @invariant()
    def each_round_is_one_row(self):
        found, expected = (
            sorted(rows[COMPARED].itertuples(index=False))
            for rows in (self.site.rows(), pd.DataFrame(self.truth.values()))
        )
        assert found == expected


@pytest.mark.parametrize("names_headings", [True, False])
@pytest.mark.parametrize(
    ("kind", "table", "share"), [(InMemory, "blasts", 0.6), (Stored, "rounds", 0.05)]
)
def test_no_round_is_lost_or_doubled(kind, table, share, names_headings):
    examples = int(share * settings().max_examples)
    run_state_machine_as_test(
        lambda: Tunnel(kind(table), names_headings),
        settings=settings(max_examples=examples, stateful_step_count=10),
    )
