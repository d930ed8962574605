"""Write a stretch of a simulated tunnel as a campaign folder."""

from pathlib import Path

import pandas as pd

from rockcore.common.errors import BadInput, unknown
from rockcore.simulate.rig_files import boomer_files, iredes_files
from rockcore.simulate.rounds import USUAL, Conditions, simulate_round

_FORMATS = {"iredes": iredes_files, "boomer": boomer_files}
_MAPPING = """\
# Simulated by rockcore.
[files."*-blasts.csv"]
table = "rounds"

[files."*-cores.csv"]
table = "cores"
"""


def write_campaign(
    folder: str | Path,
    first_round: int,
    rounds: int,
    *,
    holes_per_round: int = 40,
    samples_per_hole: int = 12,
    seed: int = 0,
    site: str = "simulated-tunnel",
    log_format: str = "iredes",
    records: bool = True,
    conditions: Conditions = USUAL,
) -> list[Path]:
    """Write some rounds, counted from 1, and return the files.

    A round's files are the same whichever campaign it is written in. The rock depends on the
    seed alone, so give each site its own.

    Parameters
    ----------
    folder
        Where to write them. It is made if need be.
    first_round, rounds
        The number of the first round, and how many there are.
    holes_per_round
        A third of them are on the contour.
    samples_per_hole
        With their spacing, this also sets the length of a round.
    seed
        Chooses the ground and the scatter.
    site
        Gets the prefix "simulated-" unless it begins with that word.
    log_format
        "iredes" for logs, plans and as-drilled reports; "boomer" for text logs, which place
        no samples in space.
    records
        Whether to write blast records and cores, or only what is known before the blast.
    conditions
        The kind of ground, the driller's habits, the bearing and the spacing of samples.
    """
    if log_format not in _FORMATS:
        raise unknown("log format", log_format, _FORMATS)
    if min(first_round, rounds, holes_per_round, samples_per_hole) < 1:
        raise BadInput("The first round and the numbers of rounds, holes and samples start at 1.")
    site = site if site.startswith("simulated") else f"simulated-{site}"
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    written, blasts, cores = [], [], []

    def write(name: str, content: bytes) -> None:
        written.append(folder / name)
        written[-1].write_bytes(content)

    for number in range(first_round, first_round + rounds):
        round_ = simulate_round(number, holes_per_round, samples_per_hole, seed, conditions)
        for name, content in _FORMATS[log_format](round_, site):
            write(name, content)
        blasts.append(round_.record)
        cores += round_.cores
    if records:
        for kind, rows in (("blasts", blasts), ("cores", cores)):
            table = pd.DataFrame([{"site": site, **row} for row in rows]).round(3)
            write(f"simulated-R{first_round:04d}-{kind}.csv", table.to_csv(index=False).encode())
        write("rockcore.toml", _MAPPING.encode())
    return written
