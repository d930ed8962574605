"""A transformer for tables: each input is a token."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from optuna.distributions import CategoricalDistribution

from rockcore.models.networks.adam_family import LEARNING_RATES, AdamFamily
from rockcore.models.networks.transformer import Transformer


@dataclass(kw_only=True, eq=False, repr=False)
class TransformerRegressor(AdamFamily):
    """Pre-norm encoder layers. The training settings are those of `AdamFamily`.

    Parameters
    ----------
    width, heads : int
        A token's length, and the attention heads that share it equally.
    layers : int
        Encoder layers. The last is cheap, since only the summary token passes through it; each
        other one costs several times as much.
    feed_forward : int
        Units in each layer's dense part.
    most_rows_seen : int or None
        As in `AdamFamily`.
    """

    width: int = 16
    layers: int = 1
    heads: int = 4
    feed_forward: int = 32
    most_rows_seen: int | None = 100_000

    space: ClassVar = {
        "width": CategoricalDistribution((16, 32)),
        "learning_rate": LEARNING_RATES,
    }
    stored_as = "Encoder"

    @classmethod
    def architecture(cls, settings: Mapping[str, Any]) -> Transformer:
        sizes = (settings[name] for name in ("width", "layers", "heads", "feed_forward"))
        return Transformer(*sizes)
