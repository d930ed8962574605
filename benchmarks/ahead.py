"""Forecasts one round ahead, beside a tuned moving average and the model without earlier rounds.

Usage: python -m benchmarks.ahead [SEQUENCE...]

Each study is trained on the first 60% of a sequence. It then predicts the rest from one file, in
which each row knows the measured rounds before it. `stale` is the coverage when none of those is
known. The moving average is the best on the first 60% of several spans and smoothings.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from rockcore import Project, read_table
from rockcore.simulate.tunnel import write_campaign

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TRAINED_SHARE = 0.6
SMOOTHINGS, SPANS = (1, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05), (2, 3, 5, 10, 20)


def sequences() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield tables in order, with the target last. The defaults were chosen on the first two."""

    def table(name: str) -> pd.DataFrame:
        return pd.read_csv(DATA / "benchmark" / f"{name}.csv").drop(columns="fold")

    yield "blasts", table("blasts")
    yield "volve_porosity", table("volve_porosity")
    wells = table("force_sonic")
    for well in wells["group"].value_counts().index[5:8]:
        rows = wells[wells["group"] == well].drop(columns=["group", "DEPT"])
        yield f"sonic of well {well}", rows.dropna(axis=1, how="all")
    drives = pd.read_csv(DATA / "drives" / "norway-rock-types.csv")
    for tunnel in drives["Tunnel"].value_counts().index[2:4]:
        rows = drives[drives["Tunnel"] == tunnel].filter(like="Mean")
        yield f"penetration in {tunnel}", rows[[*rows.columns[1:], rows.columns[0]]]
    for seed, target in ((7, "explosives_kg"), (8, "overbreak_m3")):
        with TemporaryDirectory() as folder:
            write_campaign(folder, 1, 150, holes_per_round=3, samples_per_hole=20, seed=seed)
            rounds = read_table(folder, "rounds")
        yield f"simulated {target}", rounds.filter(regex="_mean$").join(rounds[target])


def tuned_moving_average(rows: pd.DataFrame, trained: int) -> pd.Series:
    y = rows.iloc[:, -1]
    by_heading = y.groupby(rows.get("section", pd.Series(0, y.index)))
    averages = [
        by_heading.transform(lambda own: own.ewm(alpha=a).mean().shift()) for a in SMOOTHINGS
    ]
    averages += [by_heading.transform(lambda own: own.rolling(n, 1).mean().shift()) for n in SPANS]
    averages = [each.fillna(y[:trained].mean()) for each in averages]
    return min(averages, key=lambda each: np.square(each - y)[:trained].mean())[trained:]


def measure(rows: pd.DataFrame, folder: Path) -> dict[str, object]:
    rows, target = rows.reset_index(drop=True), rows.columns[-1]
    trained = int(TRAINED_SHARE * len(rows))
    average, y = tuned_moving_average(rows, trained), rows[target][trained:]
    if "group" not in rows:
        rows.insert(0, "group", rows.index // max(5, trained // 30))
    rows.insert(0, "step", rows.index)
    rows[:trained].to_csv(folder / "early.csv", index=False)
    site, later = Project(folder / "store", workers=1), rows[trained:]
    run = site.train(
        folder / "early.csv", target=target, name="s", order="step", group="group", repeats=2
    )
    fresh, stale = (
        site.predict("s", each, version=1) for each in (later, later.drop(columns=target))
    )
    from_inputs = site.champion("s", 1).model.predict(later)
    errors = {
        name: np.sqrt(np.square(predicted - y).mean())
        for name, predicted in (
            ("rmse", fresh["predicted"]),
            ("average", average),
            ("inputs", from_inputs),
        )
    }
    return errors | {
        "of_average": errors["rmse"] / errors["average"],
        "of_better": errors["rmse"] / min(errors["average"], errors["inputs"]),
        "coverage": y.between(fresh["lower"], fresh["upper"]).mean(),
        "stale": y.between(stale["lower"], stale["upper"]).mean(),
        "rule": run.rule,
    }


def main(wanted: list[str]) -> None:
    results = {}
    for name, rows in sequences():
        if name in wanted or not wanted:
            with TemporaryDirectory() as folder:
                results[name] = measure(rows, Path(folder))
    table = pd.DataFrame.from_dict(results, orient="index")
    print(table.to_string(float_format="{:.3g}".format))
    print("Geometric means:", np.exp(np.log(table[["of_average", "of_better"]]).mean()).to_dict())


if __name__ == "__main__":
    main(sys.argv[1:])
