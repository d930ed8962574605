"""Files to ingest, and where they should go."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, PrivateAttr, field_serializer

from rockcore import schema
from rockcore.study.definition import Study

if TYPE_CHECKING:
    from rockcore.pipeline.ingest.arrivals import Arrival

_PATHS_SHOWN = 20


class Delivery(BaseModel):
    """Attributes
    ----------
    unattended
        From the inbox: every file is kept, and a plain one joins the tables with its columns.
    """

    paths: list[str]
    campaign: str | None = None
    table: str | None = None
    sheet: str | None = None
    unattended: bool = False
    # Private, so that Prefect neither records it nor searches it for futures.
    _arrivals: list[Any] = PrivateAttr(default_factory=list)

    @property
    def arrivals(self) -> list["Arrival"]:
        """Its files, if they were listed ahead of the flow."""
        return self._arrivals

    def keep(self, arrivals: list["Arrival"]) -> None:
        self._arrivals = arrivals

    @field_serializer("paths")
    def _first_few(self, paths: list[str]) -> list[str]:
        """Prefect records a flow's parameters, and refuses a list of thousands."""
        more = len(paths) - _PATHS_SHOWN
        return paths[:_PATHS_SHOWN] + [f"and {more:,} more"] * (more > 0)

    @classmethod
    def for_study(cls, study: Study, paths: list[str], campaign: str | None = None) -> "Delivery":
        """Plain files go to the table of the study's name, unless it names another."""
        named = study.table and study.table not in schema.DERIVED
        table = study.table if named else schema.plain_table_name(study.name)
        return cls(paths=paths, campaign=campaign, table=table, sheet=study.sheet)
