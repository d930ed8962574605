"""Files to ingest, and where they should go."""

from pydantic import BaseModel, field_serializer

from rockcore import schema
from rockcore.study.definition import Study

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
