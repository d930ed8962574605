"""Each default rule of grouping is the first to fit some table, and the manual lists them all."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.catalogue import meanings
from rockcore.study.terms.groups import RULES, GroupFacts, find_places

ROW = np.arange(60)
NOISE = np.random.default_rng(0).uniform(20, 90, (2, 60))
DRIFT = 50 + 20 * np.sin(ROW / 6)
COLUMNS_OF_RULE = {
    "Stretches of rounds": {"round": ROW // 2, "hole": ROW % 2},
    "Holes": {"hole": [f"BH{row % 6}" for row in ROW]},
    "Blasts": {"MIC (kg)": ROW // 3, "PPV": NOISE[1]},
    "The start of a specimen's id": {"specimen": [f"BH-{row % 6}-{row}" for row in ROW]},
    "Stretches of chainage": {"chainage_m": 4.0 * ROW},
    "Another id": {"source": [f"paper {row % 6}" for row in ROW]},
    "Runs of neighbouring rows": {"rebound": DRIFT, "ucs_mpa": 2 * DRIFT},
    "Holes of one row each": {"hole": [f"BH{row}" for row in ROW]},
    "Rows with identical inputs": {},
}


def test_the_manual_lists_the_rules_in_their_order():
    manual = (Path(__file__).parents[2] / "docs/columns.md").read_text()
    section = manual.partition("## Groups")[2].partition("\n## ")[0]
    assert re.findall(r"^\d+\. \*\*(.+?)\.?\*\*", section, re.MULTILINE) == list(RULES)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_is_the_first_to_fit_its_table(name):
    rows = pd.DataFrame({"rebound": NOISE[0], "ucs_mpa": NOISE[1]} | COLUMNS_OF_RULE[name])
    found = meanings(rows)
    inputs = list(rows.filter(["rebound", "MIC (kg)"]))
    target = "PPV" if "PPV" in rows else "ucs_mpa"
    facts = GroupFacts(rows, found, find_places(rows, found), inputs, target)
    assert next(each for each, rule in RULES.items() if rule(facts)) == name
