"""What a run leaves in the store. Its summary is written last, and says that the rest is there."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rockcore.common.errors import Damaged, unknown
from rockcore.store.encoding import (
    from_parquet,
    to_sealed_json,
    to_sealed_parquet,
    to_sealed_tensors,
)
from rockcore.store.ledger import FORMAT
from rockcore.store.objects import Store
from rockcore.study.summary import RunSummary

if TYPE_CHECKING:
    import pandas as pd

    from rockcore.learn.model import Model
    from rockcore.study.known_rounds import PastRounds
    from rockcore.study.snapshot import Columns, Snapshot


def snapshot_key(name: str) -> str:
    """Return where a snapshot is stored."""
    return f"snapshots/{name}.parquet"


def report_key(study: str, version: int) -> str:
    """Return where a version's page is stored."""
    return f"studies/{study}/reports/v{version}.html"


def load_snapshot(
    store: Store, name: str, columns: "Columns | None" = None, compact: bool = False
) -> "Snapshot":
    """Read a snapshot from the store."""
    from rockcore.study.snapshot import Snapshot

    content = store.read(snapshot_key(name), bytes)
    return Snapshot.from_parquet(content, columns, compact)


def decode_summary(content: bytes) -> RunSummary:
    """Return the summary in a `summary.json`."""
    return RunSummary.of(json.loads(content))


def _unpack(content: bytes) -> Any:
    # The classes must be known before unpacking, and are heavy to import.
    import rockcore.learn.model
    import rockcore.study.known_rounds  # noqa: F401
    from rockcore.common.packing import unpack

    return unpack(content)


class Run:
    """The stored results of one run of a study, each read when it is first needed."""

    def __init__(self, store: Store, study: str, name: str) -> None:
        self.store, self.name, self.folder = store, name, f"studies/{study}/runs/{name}"
        self.summary_key = f"{self.folder}/summary.json"

    @property
    def is_finished(self) -> bool:
        """Whether all its results are there and sound. If not, it is run again."""
        try:
            return all(self.store.is_sound(*stored) for stored in self.objects().items())
        except Damaged:
            return False

    def objects(self) -> dict[str, Callable[[bytes], object]]:
        """Return the key of each object that its summary vouches for, and how it is decoded."""
        models = ["model", *["forecaster"] * self._has_forecaster]
        return {f"{self.folder}/{name}.safetensors": _unpack for name in models} | {
            f"{self.folder}/{name}.parquet": from_parquet for name in self.summary.tables
        }

    @property
    def _has_forecaster(self) -> bool:
        return self.summary.rule is not None  # it is "" where the version follows no rule

    @cached_property
    def summary(self) -> RunSummary:
        return self.store.read(self.summary_key, decode_summary)

    @cached_property
    def model(self) -> "Model":
        return self.store.read(f"{self.folder}/model.safetensors", _unpack)

    @cached_property
    def past(self) -> "PastRounds | None":
        """What an ordered study's version forecasts with; None for any other."""
        key = f"{self.folder}/forecaster.safetensors"
        is_stored = self.store.exists(key) or (
            self.store.is_sound(self.summary_key, decode_summary) and self._has_forecaster
        )
        return self.store.read(key, _unpack) if is_stored else None

    @cached_property
    def snapshot(self) -> "Snapshot":
        return load_snapshot(self.store, self.summary.snapshot)

    def table(self, name: str) -> "pd.DataFrame":
        if name not in self.summary.tables:
            raise unknown("table of results", name, self.summary.tables)
        return self.store.read(f"{self.folder}/{name}.parquet", from_parquet)

    def tables(self) -> dict[str, "pd.DataFrame"]:
        names = self.summary.tables
        keys = [f"{self.folder}/{name}.parquet" for name in names]
        return dict(zip(names, self.store.read_many(keys, from_parquet), strict=True))

    def put_model(self, model: "Model") -> None:
        self.store.put(f"{self.folder}/model.safetensors", to_sealed_tensors(model))

    def put_past(self, past: "PastRounds") -> None:
        self.store.put(f"{self.folder}/forecaster.safetensors", to_sealed_tensors(past))

    def put_tables(self, tables: Mapping[str, "pd.DataFrame"]) -> list[str]:
        self.store.put_many(
            {
                f"{self.folder}/{name}.parquet": to_sealed_parquet(rows)
                for name, rows in tables.items()
            }
        )
        return list(tables)

    def finish(self, summary: dict[str, Any]) -> None:
        self.store.put(self.summary_key, to_sealed_json({"format": FORMAT, **summary}))
