"""Sites for `benchmarks.life`: a drive's rounds, and a store that they land in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.sequences import Sequence
from rockcore import Project, read_table
from rockcore.simulate.tunnel import write_campaign

STUDY = "life"
_CHARGE, _LOG_SIZE = "explosives_kg", {"holes_per_round": 6, "samples_per_hole": 20}


@dataclass(frozen=True)
class Drive:
    """Rows with the target last, whose rounds `step` counts from 0. The first `trained` are known.

    With a `seed`, it is a simulated tunnel that lands as rig logs and blast records.
    """

    name: str
    rows: pd.DataFrame
    trained: int
    options: dict[str, Any] = field(default_factory=dict)
    heading: str = ""
    seed: int | None = None

    @classmethod
    def of(cls, sequence: Sequence, trained_share: float) -> "Drive":
        rows, trained = sequence.rows(trained_share)
        options = {"order": "step", "group": "group"}
        return cls(sequence.name, rows, trained, options, sequence.heading)

    @classmethod
    def logged(cls, name: str, table: str, seed: int, rounds: int, trained: int) -> "Drive":
        """The charge of a simulated tunnel, studied in one of the tables that logs give."""
        with TemporaryDirectory() as folder:
            write_campaign(folder, 1, rounds, seed=seed, **_LOG_SIZE)
            rows = read_table(folder, table)
        rows.insert(0, "step", pd.factorize(rows["round"], sort=True)[0])
        rows[_CHARGE] = rows.pop(_CHARGE)
        return cls(name, rows, trained, {"table": table}, seed=seed)

    @property
    def target(self) -> str:
        return self.rows.columns[-1]

    @property
    def rounds(self) -> int:
        return int(self.rows["step"].max()) + 1

    def of_steps(self, steps: range) -> pd.DataFrame:
        return self.rows[self.rows["step"].isin(steps)]

    def scaled(self, where: pd.Series, factor: float) -> "Drive":
        y = self.rows[self.target]
        return replace(self, rows=self.rows.assign(**{self.target: y.mask(where, factor * y)}))

    def write(self, steps: range, folder: Path) -> Path:
        """Write some rounds as a campaign, which is named after the first."""
        rows, path = self.of_steps(steps), folder / f"from-{steps[0]}"
        if self.seed is None:
            rows.to_csv(path := path.with_suffix(".csv"), index=False)
            return path
        write_campaign(path, steps[0] + 1, len(steps), seed=self.seed, **_LOG_SIZE)
        (records,) = path.glob("*-blasts.csv")
        charges = rows.groupby("step")[_CHARGE].first().to_numpy()
        pd.read_csv(records).assign(**{_CHARGE: charges}).to_csv(records, index=False)
        return path


class Site:
    """A store whose study has learned a drive's first rounds, and is retrained as others land."""

    def __init__(self, drive: Drive, folder: Path, settings: dict[str, Any], by_name: bool) -> None:
        self.folder, self.by_name = folder, by_name
        self.project = Project(folder / "store", workers=1)
        first = drive.write(range(drive.trained), folder)
        self.project.train(first, target=drive.target, name=STUDY, **drive.options, **settings)

    def land(self, drive: Drive, steps: range) -> bool:
        """Land some rounds and retrain. Return whether their campaign is then held."""
        table = STUDY if drive.seed is None else None
        (landing,) = self.project.ingest(drive.write(steps, self.folder), table=table)
        self.project.retrain(STUDY if self.by_name else None)
        return landing.campaign in self.held

    def forecast(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Forecast each row from the rounds before it. With no champion, version 1 answers."""
        champion = self.project.models()["champion"].fillna(1)[0]
        return self.project.predict(STUDY, rows, version=int(champion)).set_axis(rows.index)

    @property
    def held(self) -> list[str]:
        return self.project.campaigns().query("status == 'held'")["campaign"].tolist()

    @property
    def versions(self) -> pd.DataFrame:
        return self.project.models(STUDY)

    @property
    def megabytes(self) -> float:
        files = (path for path in (self.folder / "store").rglob("*") if path.is_file())
        return sum(path.stat().st_size for path in files) / 1e6
