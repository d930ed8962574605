"""Altered copies of held-out rows. What a model makes of them shows which inputs it relies on.

A repeat's models are not kept, so they answer these while they exist. A blend's answers are
the same blend of its members'.
"""

from dataclasses import dataclass

import numpy as np

from rockcore.common.arrays import Floats, Ints

MOST_ROWS = 48
_MOST_CELLS = 2_400  # rows × inputs, which bounds the cost on wide tables
STEP = 0.25  # standard deviations either way: wide enough to span the steps of a forest


@dataclass(frozen=True)
class Probes:
    """The altered copies of one split's held-out rows.

    Attributes
    ----------
    rows
        Which of the held-out rows are probed.
    values
        Those rows as they are; with each of `shuffled` drawn afresh; then with each of `stepped`
        lowered; then raised. Copies × rows × columns.
    """

    rows: Ints
    values: Floats
    shuffled: list[str]
    stepped: list[str]

    @classmethod
    def make(
        cls,
        held_out: Floats,
        trained: Floats,
        names: list[str],
        text: list[str],
        collinear: list[list[str]],
        seed: int,
    ) -> "Probes":
        """Alter a sample of the `held_out` rows, with values and spreads from the `trained` ones.

        Both are rows × inputs. `names` are the inputs, `text` those that cannot be stepped, and
        each `collinear` set is also shuffled as one.
        """
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(held_out))[: np.clip(_MOST_CELLS // len(names), 8, MOST_ROWS)]
        plain = held_out[rows]
        # Donors come from the training rows, since the held-out ones may all be one rock.
        donors = trained[rng.integers(len(trained), size=len(rows))]
        sets = {name: [name] for name in names} | {
            " + ".join(members): members for members in collinear
        }
        copies = [
            plain,
            *(np.where(np.isin(names, members), donors, plain) for members in sets.values()),
        ]

        known = (column[np.isfinite(column)] for column in trained.T)
        spreads = [column.std() if len(column) else 0.0 for column in known]
        stepped = [column for column, name in enumerate(names) if name not in text]
        steps = STEP * np.diag(spreads)[stepped, None, :]
        values = np.concatenate([copies, plain - steps, plain + steps])
        return cls(rows, values, list(sets), [names[column] for column in stepped])

    def answers(self, predicted: Floats) -> tuple[Floats, Floats, Floats]:
        """Split a model's predictions of `values` into three.

        They are those of the unaltered rows, those with each of `shuffled` drawn afresh, and the
        slope along each of `stepped`, per standard deviation.
        """
        copies = predicted.reshape(-1, len(self.rows), *predicted.shape[1:])
        shuffled, lowered, raised = np.split(
            copies[1:], np.cumsum([len(self.shuffled), len(self.stepped)])
        )
        return copies[0], shuffled, (raised - lowered) / (2 * STEP)
