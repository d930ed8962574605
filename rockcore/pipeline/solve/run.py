"""The order of a solve: read the limits, find the control, judge its effects, read rows, search."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd

from rockcore.analysis.design.effects import Effect, effect_of, fitted_slope
from rockcore.columns.units import split_unit
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed, percent
from rockcore.learn.bounds.distribution import check_confidence
from rockcore.pipeline.ingest.inspect import Inspection
from rockcore.pipeline.predict.files import is_table_of_inputs
from rockcore.pipeline.predict.versions import load_version
from rockcore.pipeline.solve import cases
from rockcore.pipeline.solve.answers import NOT_KNOWN, answer, unanswered
from rockcore.pipeline.solve.cases import Cases, Reader
from rockcore.pipeline.solve.control import Control, find_control
from rockcore.pipeline.solve.limits import Limit, read_limits, tightest
from rockcore.pipeline.solve.response import Response
from rockcore.read.sources import gather, open_path
from rockcore.read.tabular.detect import read_grids
from rockcore.study.champion import Champion, beside
from rockcore.study.history import History
from rockcore.study.runs import Run

# Chances are found only down to one in a million, and no records support a far smaller one.
_MOST_CONFIDENCE = 0.9999


class LimitedStudy(NamedTuple):
    """A study's champion, the run that made it, and its limits in its target's unit."""

    champion: Champion
    run: Run
    limits: list[Limit]


class Solved(NamedTuple):
    """The rows beside their answers, the control that these are of, and any files not read."""

    rows: pd.DataFrame
    control: Control
    refused: Sequence[str] = ()


@dataclass(frozen=True)
class Solver:
    """A checked question, which may be put to rows in any form."""

    vary: str
    studies: list[LimitedStudy]
    confidence: float

    @classmethod
    def of(
        cls,
        history_of: Callable[[str], History],
        vary: str,
        limits: Iterable[str] | str,
        confidence: float,
    ) -> "Solver":
        """Load the champion of each study that the limits name."""
        check_confidence(confidence)
        if not 0.5 <= confidence <= _MOST_CONFIDENCE:
            raise BadInput(
                f"The confidence that every limit is met lies from 0.5 to {_MOST_CONFIDENCE}, "
                f"such as 0.95; got {confidence}."
            )
        if not vary.strip():
            raise BadInput("Name the column to vary, such as the charge per delay.")
        read, studies = read_limits(limits), []
        for name in dict.fromkeys(limit.study for limit in read):
            if not (history := history_of(name)).champion:
                raise BadInput(
                    f"Study {name!r} has no champion to solve with. {history.versions[-1].reason} "
                    "To use a version anyway, promote it."
                )
            champion = load_version(history)
            if champion.classes:
                raise BadInput(f"Study {name!r} predicts a class, and a limit is on a number.")
            own = [limit.in_unit_of(champion.target) for limit in read if limit.study == name]
            run = history.run_of(history.version(champion.version))
            studies.append(LimitedStudy(champion, run, tightest(own)))
        return cls(vary.strip(), studies, confidence)

    @property
    def champions(self) -> list[Champion]:
        return [study.champion for study in self.studies]

    def sentences(self, control: Control) -> list[str]:
        """Return what to say beside any answers: what they are of, and whose the choice is."""
        unit = f", in {control.unit}" if control.unit else ""
        limits = listed(str(limit) for study in self.studies for limit in study.limits)
        lines = [
            f"Each range is of {split_unit(control.name)[0]}{unit}, to meet {limits} with "
            f"{percent(self.confidence)} confidence. The limits and the final choice stay the "
            "blaster's."
        ]
        if len(set(control.in_study.values()) - {""}) > 1:
            spelled = (f"{name} in {study}" for study, name in control.in_study.items() if name)
            lines.append(f"The control is taken to be {listed(spelled)}.")
        if simulated := [champion.study for champion in self.champions if champion.is_simulated]:
            lines.append(f"These learned from simulated data: {listed(simulated)}.")
        return lines

    def solve_frame(self, rows: pd.DataFrame) -> Solved:
        """Answer for a DataFrame's rows, under its own index."""
        numbered = rows.reset_index(drop=True)
        solved = self._solve(
            list(map(str, rows)), lambda readers: cases.of_frame(numbered, readers)
        )
        return solved._replace(rows=solved.rows.set_axis(rows.index))

    def solve_file(self, name: str, file: BinaryIO, sheet: str | None, notes: list[str]) -> Solved:
        """Answer for the rows of a table file, and close it. What is passed over joins `notes`."""
        with file:
            columns = next(read_grids(name, file, sheet)).names
            return self._solve(
                columns, lambda readers: cases.of_file(name, file, columns, readers, sheet, notes)
            )

    def solve_paths(self, paths: Sequence[str], sheet: str | None, notes: list[str]) -> Solved:
        """Answer for the rows of one table file, or for each round of some raw logs."""
        files = [file for campaign in gather(paths) for file in campaign.files]
        if all(is_table_of_inputs(champion, files, sheet) for champion in self.champions):
            return self.solve_file(files[0].name, open_path(files[0].path), sheet, notes)
        for champion in self.champions:
            if champion.table not in schema.BUILT_IN:
                raise BadInput(
                    f"Study {champion.study!r} reads one CSV, Excel or Parquet file of inputs."
                )
        first = self.champions[0]
        kind = "samples" if any(each.table_for_logs for each in self.champions) else first.table
        inspection = Inspection(paths, kind, sheet, conventions=first.conventions)
        inspection.check_any_was_read()
        notes += inspection.notes
        solved = self._solve([], lambda readers: cases.of_logs(inspection.built_in, readers))
        return solved._replace(refused=inspection.refused)

    def _solve(self, columns: Sequence[str], read: Callable[[list[Reader]], Cases]) -> Solved:
        control = find_control(self.vary, columns, self.champions)
        effects = [_effect(study, control) for study in self.studies]
        judged = list(zip(self.studies, effects, strict=True))
        unknown = [why for study, effect in judged if (why := _refusal(study.champion, effect))]
        lines, case_of_line, rows = read(
            [
                # With no answer to give, no input is asked for.
                Reader(study.champion, study.champion.inputs if unknown else effect.moving)
                for study, effect in judged
            ]
        )
        if unknown or not len(lines):
            note = f"{NOT_KNOWN}: {'; '.join(unknown)}"
            return Solved(beside(lines, unanswered(np.full(len(lines), note, object))), control)
        responses = [
            Response(
                champion, limits, effect, fitted_slope(run.snapshot, champion.model, effect),
                control.factor_to(champion.study), own,
            )
            for ((champion, run, limits), effect), own in zip(judged, rows, strict=True)
        ]  # fmt: skip
        answers = answer(responses, self.confidence).iloc[case_of_line].set_axis(lines.index)
        return Solved(beside(lines, answers), control)


def _refusal(champion: Champion, effect: Effect) -> str:
    """Return why a study can give no answer for any row, or ""."""
    if effect.why_unknown:
        return (
            f"the records of {champion.study} cannot show the effect of {effect.control}: "
            f"{effect.why_unknown}"
        )
    if not effect.is_obeyed:
        return (
            f"version {champion.version} of {champion.study} is from a release that did not know "
            f"which way {effect.control} acts, so train the study again"
        )
    return ""


def _effect(study: LimitedStudy, control: Control) -> Effect:
    champion = study.champion
    name = control.in_study[champion.study]
    if name in champion.inputs:
        return effect_of(study.run, name)
    why = "it did not vary when the study started" if name else "it is not an input of that study"
    return Effect(name or control.name, champion.target, why)
