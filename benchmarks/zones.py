"""How well `rockcore interpret` finds zones: on simulated tunnels, and against real evidence.

    python -m benchmarks.zones [--tuning] [--data ../shared/data]

The thresholds were chosen on the `--tuning` layouts and seeds. Figures are quoted from the others.
"""

import argparse
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.drilling import columns
from rockcore.drilling.changepoints import partition
from rockcore.drilling.clean import flag_samples
from rockcore.drilling.interpretation import Interpreter
from rockcore.drilling.joined import Joined
from rockcore.drilling.rock_changes import rock_changes
from rockcore.simulate.rounds import PORTAL, Conditions, simulate_round

TOLERANCE_M, SHORTEST_M = 0.15, 0.5
# Rounds, holes a round, samples a hole, and metres between samples.
TUNING = {"seeds": range(6), "layouts": [(8, 40, 45, 0.1), (3, 60, 200, 0.02), (1, 30, 100, 0.05)]}
HELD_OUT = {
    "seeds": range(200, 206),
    "layouts": [(10, 75, 50, 0.1), (12, 18, 35, 0.1), (4, 90, 160, 0.025), (6, 5, 480, 0.05)],
}


def simulate(rounds, holes, samples, seed, conditions):
    """Return a tunnel's logs and holes as raw records, and its planted zones."""
    logs, lines, planted = [], [], []
    for number in range(1, rounds + 1):
        drilled = simulate_round(number, holes, samples, seed, conditions)
        ids = pd.DataFrame(
            {"site": "simulated", "round": drilled.name, "hole": np.arange(holes) + 1}
        ).astype(str)
        ids = ids.assign(rig=drilled.rig, boom=drilled.boom.astype(str))
        ends = (PORTAL + drilled.drilled @ drilled.axes).reshape(holes, 6)
        lines.append(ids.join(pd.DataFrame(ends, columns=[*columns.COLLAR, *columns.TOE])))
        log = pd.DataFrame(drilled.readings.reshape(-1, 8), columns=schema.CHANNELS)
        log = log.assign(depth_m=drilled.depth_m.ravel(), time=drilled.time.ravel())
        logs.append(log.join(ids.loc[ids.index.repeat(samples)].reset_index(drop=True)))
        planted.append(drilled.zones.assign(round=drilled.name))
    source = {schema.CAMPAIGN: "simulated", schema.FILE: "simulated"}
    records = {
        "samples": flag_samples(pd.concat(logs, ignore_index=True).assign(**source)),
        "holes": pd.concat(lines, ignore_index=True).assign(source="as_drilled", **source),
    }
    planted = pd.concat(planted, ignore_index=True)
    return records, planted.reindex(columns=["round", "hole", "from_m", "to_m", "kind"])


def score(found, planted):
    """Return the planted zones of 0.5 m or more with `found`, and the zones that are false.

    A zone is found if one of its kind has both ends within the tolerance. A zone is false unless
    it overlaps a planted one of its kind.
    """
    key = ["round", "hole", "kind"]
    planted = planted.astype(dict.fromkeys(key, "str"))
    pairs = planted.reset_index().merge(found.reset_index(), on=key, suffixes=("", "_found"))
    misses = [(pairs[end] - pairs[f"{end}_found"]).abs() for end in ("from_m", "to_m")]
    is_close = np.maximum(*misses) <= TOLERANCE_M + 1e-6
    overlaps = (pairs["from_m"] < pairs["to_m_found"]) & (pairs["from_m_found"] < pairs["to_m"])
    planted = planted.assign(
        found=planted.index.isin(pairs["index"][is_close]),
        touched=planted.index.isin(pairs["index"][overlaps]),
    )
    is_long = planted["to_m"] - planted["from_m"] >= SHORTEST_M - 1e-6
    return planted[is_long], found.drop(pairs["index_found"][overlaps].unique())


def simulated(seeds, layouts):
    rows, by_kind = [], []
    for rounds, holes, samples, sample_m in layouts:
        for seed in seeds:
            conditions = Conditions("planted", True, 47.0 * seed, sample_m)
            row = {"layout": f"{rounds} × {holes} holes of {samples} × {sample_m} m"}
            for ground in ("planted", "even"):
                records, planted = simulate(
                    rounds, holes, samples, seed, replace(conditions, ground=ground)
                )
                scored, false = score(Interpreter(Joined(records)).zones_table(), planted)
                row[f"false in {ground}"] = len(false)
                if ground == "planted":
                    row |= {"zones": len(scored), "found": scored["found"].sum()}
                    by_kind.append(scored)
            rows.append(row | {"holes": rounds * holes})
    table = pd.DataFrame(rows).groupby("layout", sort=False).sum()
    table.loc["all"] = table.sum()
    print(table.assign(share=table["found"] / table["zones"]).round(3).to_string(), end="\n\n")
    print(pd.concat(by_kind).groupby("kind")[["found", "touched"]].mean().round(3), end="\n\n")


def norwegian_drives(data):
    """Set changes along the drive against the geologists' changes of rock type.

    The file has each round's means as the rig's software normalised them, taken here as percent.
    """
    rounds = pd.read_csv(data / "drives" / "norway-rock-types.csv")
    rounds = rounds.sort_values(["Tunnel", "PegStart"], ignore_index=True)
    tunnel = pd.factorize(rounds["Tunnel"])[0]
    rounds[columns.HARDNESS] = -rounds["PenetrNormMean"] / 10
    rounds[columns.FRACTURING] = np.sqrt(rounds["PenetrRMSMean"] * rounds["RotaPressRMSMean"])
    rounds[columns.WATER] = -rounds["WaterFlowNormMean"] / 10
    before = rounds.groupby(tunnel)["Rock"].shift()
    is_contact = before.notna() & (before != rounds["Rock"])
    is_found = pd.Series(rounds.index.isin(rock_changes(rounds, tunnel).index))
    print(f"Norway: {is_contact.sum()} changes of rock type, {is_found.sum()} changes found")
    for reach in (0, 1):
        near_found, near_contact = (
            each.groupby(tunnel).rolling(2 * reach + 1, 1, center=True).max().to_numpy() > 0
            for each in (is_found, is_contact)
        )
        inner = before.notna()
        print(
            f"  within {reach} rows: {near_found[is_contact].mean():.0%} of them found "
            f"(chance {near_found[inner].mean():.0%}); {near_contact[is_found].mean():.0%} of "
            f"those found are at one (chance {near_contact[inner].mean():.0%})"
        )


def soundings(data):
    """Set the deepest hard zone's top against the driller's mark."""
    from rockcore.pipeline.ingest.inspect import Inspection

    for path in sorted((data / "mwd").glob("srs-*")):
        zones = Inspection([str(path)]).built_in.read("zones")
        marks = [
            f"{row.split(',')[0]} {row[row.index(',K=') + 1 :].strip()}"
            for row in path.read_text("latin-1").splitlines()
            if ",K=" in row
        ]
        hard = zones.query("kind == 'hard'")[["from_m", "to_m"]].round(2).to_numpy().tolist()
        print(f"{path.name}: marked {marks}\n  hard zones {hard}; {len(zones)} zones in all")


def against_ruptures():
    """Time the search for changes in mean and variance, on holes of 45 samples."""
    try:
        from ruptures import Pelt
    except ImportError:
        return print("ruptures is not installed: pip install 'rockcore[benchmarks]'")
    holes = np.random.default_rng(0).normal(size=(2000, 45, 2))
    started = time.process_time()
    partition(holes.reshape(-1, 2), np.arange(2000).repeat(45), 12, 3)
    ours, started = (time.process_time() - started) / 2000, time.process_time()
    with warnings.catch_warnings(action="ignore"):
        for hole in holes[:20]:
            Pelt("normal", min_size=3, jump=1).fit_predict(hole, 12)
    theirs = (time.process_time() - started) / 20
    return print(
        f"A hole takes {1e3 * ours:.2f} ms, and in ruptures {theirs / ours:.0f} times that"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    simulated(**(TUNING if options.tuning else HELD_OUT))
    if options.data.is_dir():
        norwegian_drives(options.data)
        soundings(options.data)
    against_ruptures()
