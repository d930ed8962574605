"""From options to a request to train, in the same way for `Project`, the commands and the forms."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from rockcore.common import schema
from rockcore.pipeline.ingest.request import IngestRequest, Paths, as_paths
from rockcore.study.definition import Study, compose, split_names


@dataclass(frozen=True)
class TrainRequest:
    """A study, and the files to start it from; with none, it takes what the store holds."""

    study: Study
    ingest: IngestRequest | None

    @classmethod
    def of(
        cls,
        files: Paths | None = None,
        study_file: str | PathLike[str] | None = None,
        preset: str | None = None,
        campaign: str | None = None,
        **options: Any,
    ) -> "TrainRequest":
        """Lay `options` over a study file and a preset. Any `files` replace the study file's.

        The options are fields of `Study`. One that is None or empty is not set, a list may be one
        text with commas, and `filter` may be texts, or lines of one, such as `site=north,south`.
        """
        options = {key: _as_typed(key, value) for key, value in options.items()}
        study, listed = compose(Path(study_file) if study_file else None, preset, options)
        if not (paths := as_paths(files) or listed):
            return cls(study, None)
        # Plain files go to the table of the study's name, unless it names another.
        is_named = study.table and study.table not in schema.DERIVED
        table = study.table if is_named else schema.plain_table_name(study.name)
        return cls(study, IngestRequest(paths, campaign or None, table, study.sheet))


def _as_typed(key: str, value: Any) -> Any:
    if key == "filter" and value and not isinstance(value, Mapping):
        texts = filter(str.strip, value.splitlines()) if isinstance(value, str) else value
        return dict(map(_split_filter, texts))
    if isinstance(value, str):
        return value.strip()
    return fspath(value) if isinstance(value, PathLike) else value


def _split_filter(text: str) -> tuple[str, list[str]]:
    """Split `COLUMN=A,B` at the first equals sign outside brackets and double quotes.

    Examples
    --------
    >>> _split_filter("Weathered (1=yes)=0,1")
    ('Weathered (1=yes)', ['0', '1'])
    """
    column = "".join(re.findall(r'^(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^=])*', text))
    return column.strip().strip('"'), split_names(text[len(column) + 1 :])
