"""The page that finds the range of a control from typed limits and conditions."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Query, Request, Response

from rockcore.columns.effects import controls
from rockcore.columns.matching import matching_names
from rockcore.common.errors import BadInput
from rockcore.pipeline.solve.limits import MOST_LIMITS
from rockcore.pipeline.solve.run import Solver
from rockcore.study.champion import Champion
from rockcore.study.history import History
from rockcore.web import what_if
from rockcore.web.site_pages import ThisSite
from rockcore.web.templating import page

_CONFIDENCES = (0.8, 0.9, 0.95, 0.99)
_SIDES = {"least:": ">", "most:": "<"}
router = APIRouter(include_in_schema=False)


@router.get("/design")
def design(
    site: ThisSite,
    request: Request,
    study: Annotated[list[str] | None, Query(max_length=MOST_LIMITS)] = None,
    vary: str = "",
    confidence: float = 0.95,
) -> Response:
    """Show the studies to choose from, the form for the chosen ones, and any answer."""
    targets = {
        history.name: history.version().target
        for history in History.of_all(site.store)
        if history.champion and not history.version().classes
    }
    names = dict.fromkeys(study or (list(targets) if len(targets) == 1 else []))
    champions = [site.champions.get(name, None) for name in names]
    fields, query = _fields(champions), request.query_params
    answer: dict[str, Any] = {}
    if vary and champions:
        limits = [
            f"{name}{sign}{query[side + name]}"
            for name in names
            for side, sign in _SIDES.items()
            if query.get(side + name, "").strip()
        ]
        try:
            if not limits:
                raise BadInput("Fill in at least one limit.")
            solver = Solver.of(site.champions.history, vary, limits, confidence)
            rows, control, _ = solver.solve_frame(_row(fields, vary, what_if.typed_values(query)))
            answer = {"answer": rows.iloc[0].to_dict(), "control": control}
            answer["sentences"] = solver.sentences(control)
        except BadInput as error:
            answer = {"error": str(error)}
    likely = [name for each in champions for name in controls([each.target, *each.numeric_inputs])]
    return page(
        "design",
        422 if "error" in answer else 200,
        **answer,
        targets=targets,
        champions=champions,
        fields=fields,
        query=query,
        typed=what_if.typed_values(query),
        vary=vary or next((name for name in likely if name in {f.name for f in fields}), ""),
        confidence=confidence,
        confidences=sorted({*_CONFIDENCES, confidence}),
    )


def _fields(champions: Sequence[Champion]) -> list[what_if.Field]:
    """Return a field for each input, asked once however the studies spell it."""
    fields: list[what_if.Field] = []
    for champion in champions:
        asked = matching_names([field.name for field in fields], champion.inputs)
        fields += [field for field in what_if.fields(champion) if field.name not in asked]
    return fields


def _row(fields: Sequence[what_if.Field], vary: str, typed: Mapping[str, str]) -> pd.DataFrame:
    """Return the typed conditions. Whatever was typed for the control is passed over."""
    numeric = [field.name for field in fields if not field.levels]
    return what_if.as_row([field.name for field in fields], numeric, {**typed, vary: ""})
