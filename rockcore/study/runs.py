"""What a run leaves in the store. Its summary is written last, and says that the rest is there."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rockcore.errors import unknown
from rockcore.store.encoding import from_parquet, to_json, to_parquet
from rockcore.store.ledger import FORMAT
from rockcore.store.objects import Store

if TYPE_CHECKING:
    import pandas as pd

    from rockcore.learn.model import Model
    from rockcore.study.past import PastRounds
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

    return Snapshot.from_parquet(store.get(snapshot_key(name)), columns, compact)


class Run:
    """The stored results of one run of a study, each read when it is first needed."""

    def __init__(self, store: Store, study: str, name: str) -> None:
        self.store, self.name, self.folder = store, name, f"studies/{study}/runs/{name}"

    @property
    def is_finished(self) -> bool:
        return self.store.exists(f"{self.folder}/summary.json")

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.store.get_json(f"{self.folder}/summary.json")

    @cached_property
    def model(self) -> "Model":
        import rockcore.learn.model  # noqa: F401  (its classes must be known before unpacking)
        from rockcore.packing import unpack

        return unpack(self.store.get(f"{self.folder}/model.safetensors"))

    @cached_property
    def past(self) -> "PastRounds | None":
        """What an ordered study's version forecasts with; None for any other."""
        if not self.store.exists(key := f"{self.folder}/forecaster.safetensors"):
            return None
        import rockcore.study.past  # noqa: F401
        from rockcore.packing import unpack

        return unpack(self.store.get(key))

    @cached_property
    def snapshot(self) -> "Snapshot":
        return load_snapshot(self.store, self.summary["snapshot"])

    def table(self, name: str) -> "pd.DataFrame":
        if name not in self.summary["tables"]:
            raise unknown("table of results", name, self.summary["tables"])
        return from_parquet(self.store.get(f"{self.folder}/{name}.parquet"))

    def tables(self) -> dict[str, "pd.DataFrame"]:
        names = self.summary["tables"]
        contents = self.store.get_many([f"{self.folder}/{name}.parquet" for name in names])
        return dict(zip(names, map(from_parquet, contents), strict=True))

    def put_model(self, model: "Model") -> None:
        from rockcore.packing import pack

        self.store.put(f"{self.folder}/model.safetensors", pack(model))

    def put_past(self, past: "PastRounds") -> None:
        from rockcore.packing import pack

        self.store.put(f"{self.folder}/forecaster.safetensors", pack(past))

    def put_tables(self, tables: Mapping[str, "pd.DataFrame"]) -> list[str]:
        self.store.put_many(
            {f"{self.folder}/{name}.parquet": to_parquet(rows) for name, rows in tables.items()}
        )
        return list(tables)

    def finish(self, summary: dict[str, Any]) -> None:
        self.store.put(f"{self.folder}/summary.json", to_json({"format": FORMAT, **summary}))
