"""An interpretation in words: what lies ahead of the face, and what the indices rest on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rockcore.common.formatting import listed
from rockcore.common.names import digest
from rockcore.drilling.columns import FRACTURING, HARDNESS, WATER
from rockcore.drilling.indices import INDEX_STEP
from rockcore.drilling.interpretation import Interpreter
from rockcore.drilling.trends import FEWEST_HOLES

# Holes are drilled a little past the next face, which does not make them probe holes.
_PAST_THE_FACE_M = 0.6
_FEW_SAMPLES = 200


@dataclass(frozen=True)
class Finding:
    """A zone in the latest round or ahead of its face, or a change of rock at that round.

    Attributes
    ----------
    site, round : str
        Where it was drilled.
    kind : str
        "weak", "hard", "fractured", "wet", or "change" for the whole round's rock.
    holes : int
        How many neighbouring holes met it.
    from_m, to_m : float
        Its distance ahead of the latest face; or its depth, in holes that are not of a tunnel.
    sentence : str
        All that in words, with its place on the face.
    first_met : str
        The first of its holes, and the metre of that in which it begins.
    """

    site: str
    round: str
    kind: str
    holes: int
    from_m: float
    to_m: float
    sentence: str
    first_met: str = ""

    @property
    def key(self) -> str:
        """What stays the same while more holes and later rounds land."""
        return digest(self.site, self.round, self.kind, self.first_met)


def latest_rounds(logs: Interpreter) -> pd.DataFrame:
    """Return the row of `logs.rounds` that was drilled last in each drive."""
    return logs.rounds.drop_duplicates("drive", keep="last")


def findings(logs: Interpreter) -> list[Finding]:
    """List what the next shift should know, with what most holes met first."""
    found = []
    zones = logs.zones.join(logs.holes[["drive", "order"]], on="hole")
    for order, latest in latest_rounds(logs).iterrows():
        holes = logs.holes[logs.holes["order"] == order]
        if latest["change"]:
            sentence = (
                f"The rock changes at {round_name(latest)}: "
                f"it is {latest['change']} than in the rounds before."
            )
            length_m = float(holes["length_m"].median())
            found.append(
                Finding(
                    latest["site"], latest["round"], "change", len(holes), 0.0, length_m, sentence
                )
            )
        at_site = zones[zones["drive"] == latest["drive"]]
        ends = at_site[["from_m", "to_m"]].where(at_site["order"] == order)
        if latest["is_drive"] and np.isfinite(latest["along_m"]):
            sense = np.sign(holes["along_per_m"].median())
            ends = sense * (at_site[["from_along_m", "to_along_m"]] - latest["along_m"])
        at_site = at_site.assign(near_m=ends.min(axis=1), far_m=ends.max(axis=1))
        at_site = at_site[(at_site["order"] == order) | (at_site["far_m"] > _PAST_THE_FACE_M)]
        found += [_finding(logs, feature, latest) for _, feature in at_site.groupby("feature")]
    return sorted(found, key=lambda finding: (-finding.holes, finding.from_m))


def round_name(round_: pd.Series) -> str:
    """Name a round and its drive as they read in a sentence."""
    name = f"round {round_['number']}" if round_["round"] else "the latest holes"
    return f"{name} of {round_['drive']}" if round_["drive"] else name


def _finding(logs: Interpreter, zones: pd.DataFrame, latest: pd.Series) -> Finding:
    kind, order = zones["kind"].iloc[0], zones["order"].iloc[0]
    drilled, met = logs.rounds.loc[order], logs.holes.iloc[zones["hole"].unique()]
    near_m, far_m = max(float(zones["near_m"].min()), 0.0), float(zones["far_m"].max())
    place = f"{near_m:.1f} to {far_m:.1f} m"
    if not (latest["is_drive"] and np.isfinite(latest["along_m"])):
        place += " deep"
    else:
        place += " ahead of the face"
        if order != latest.name:
            place += f" of round {latest['number']}"
        if latest["has_chainage"]:
            along = zones[["from_along_m", "to_along_m"]].to_numpy()
            place += f" (chainage {along.min():.1f} to {along.max():.1f})"
        place += _on_the_face(met, logs.holes[logs.holes["order"] == order])
    names = listed(met["hole"], 6)
    seen = f"{len(met)} of {drilled['holes']} holes ({names})" if len(met) > 1 else f"hole {names}"
    if len(met) == 1 < drilled["holes"] and drilled["round"]:
        seen += " alone"
    sentence = (
        f"{kind.capitalize()} zone in {round_name(drilled)}, {place}, in {seen}. "
        f"{_contrast(kind, zones['contrast'].median())}."
    )
    first_met = f"{met['hole'].iloc[0]} at {int(zones['from_m'].iloc[0])} m"
    ends = round(near_m, 2), round(far_m, 2)
    return Finding(drilled["site"], drilled["round"], kind, len(met), *ends, sentence, first_met)


def _on_the_face(met: pd.DataFrame, face: pd.DataFrame) -> str:
    """Say where some holes lie on their face, as seen looking in the direction of drive."""
    half_width_m, height_m = face["across_m"].max(), face["up_m"].max()
    if len(face) < FEWEST_HOLES or not (half_width_m > 0 and height_m > 0):
        return ""
    if len(met) >= 0.8 * len(face):
        return ", across the whole face"
    across, up = met["across_m"].mean() / half_width_m, 2 * met["up_m"].mean() / height_m - 1
    words = [
        either[int(offset > 0)]
        for offset, either in ((up, ("lower", "upper")), (across, ("left", "right")))
        if abs(offset) > 0.25
    ]
    if words in (["lower"], ["upper"]):
        words.append("middle")
    return f", at the {' '.join(words) or 'centre'}"


def _contrast(kind: str, steps: float) -> str:
    if kind == "fractured":
        return f"The readings jump {steps:.1f} times as much as in calm rock"
    if kind == "wet":
        rise = np.expm1(INDEX_STEP * steps)
        return f"Flush pressure is {rise:.0%} higher than in the rock around it"
    return f"It drills {pace(steps)} than the rock around it"


def pace(hardness: float) -> str:
    """Turn a difference in the hardness index into words such as "20% faster"."""
    change = np.expm1(-INDEX_STEP * hardness)
    return f"{abs(change):.0%} {'faster' if change > 0 else 'slower'}"


def baseline_notes(logs: Interpreter) -> list[str]:
    """Say what each site's indices are relative to, and where that rests on little."""
    notes = []
    holes = logs.holes.assign(samples=np.bincount(logs.hole))
    for site, at_site in holes.groupby("site"):
        first = at_site[at_site["stage"] == at_site["stage"].min()]
        count, round_ = first["samples"].sum(), first["round"].iloc[0]
        noun = "holes" if len(first) > 1 else "hole"
        rock = f"round {round_}" if round_ else f"{noun} {listed(first['hole'], 3)}"
        note = (
            f"The indices{f' of {site}' if site else ''} are relative to the rock of {rock}: "
            f"{count:,} sound samples in {len(first):,} {noun}."
        )
        if count < _FEW_SAMPLES or len(first) < FEWEST_HOLES:
            note += " That baseline rests on little, and may not be typical of the site."
        if len(at_site) < FEWEST_HOLES:
            note += f" With fewer than {FEWEST_HOLES} holes, the loss with depth is left in."
        notes.append(note)
        later = at_site[~at_site["rig"].isin(first["rig"])].groupby("rig")["stage"].nunique()
        if rigs := [rig or "with no name" for rig in later.index[later < 3]]:
            like = "the round before" if round_ else "the site's first holes"
            notes.append(
                f"The baseline of rig {listed(rigs)} rests on little: the first rock that it "
                f"drilled is taken to be like that of {like}."
            )
    for name, needs in (
        (HARDNESS, "penetration rate"),
        (FRACTURING, "penetration rate or rotation pressure"),
        (WATER, "flushing"),
    ):
        if logs.values[name].isna().all():
            notes.append(f"There is no {name.replace('_', ' ')}, as the logs show no {needs}.")
    return notes
