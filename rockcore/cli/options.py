"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rockcore.store.objects import Store

Location = Annotated[
    str | None,
    Option(
        "--store",
        help="A folder or s3://BUCKET/PREFIX. Default: $ROCKCORE_STORE or ./rockcore-store.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
StudyName = Annotated[str, Argument(help="The study.", metavar="NAME")]
CampaignName = Annotated[
    str | None, Option(help="The campaign. Default: the name of each folder or file.")
]
Sheet = Annotated[str | None, Option(help="The sheet to read in a workbook.")]
Version = Annotated[int | None, Option(help="A version other than the champion.")]
Out = Annotated[Path | None, Option(help="Write to a .csv, .tsv, .xlsx or .parquet file.")]
Workers = Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")]


def open_store(location: str | None) -> Store:
    """Return the store that `--store` names, or else the default one."""
    return Store(location).checked()
