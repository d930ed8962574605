"""The choices that make up a recipe."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rockcore.common.errors import BadInput, unknown
from rockcore.models import FAMILIES, FAMILY_NAMES
from rockcore.models.scaling import ScalerName

Effort = Literal["quick", "standard", "thorough"]
Sampler = Literal["tpe", "grid", "pso"]
# What a user can say of an input, and the direction that each word means.
EFFECTS = {"raises": 1, "lowers": -1, "unknown": 0}

_QUICK = ["linear", "equation", "extra_trees", "gaussian_process"]
_STANDARD = [*_QUICK, "random_forest", "boosting"]
DEFAULT_FAMILIES: dict[Effort, list[str]] = {
    "quick": _QUICK,
    "standard": _STANDARD,
    "thorough": [*_STANDARD, "br"],
}


class RateFactorInputs(BaseModel):
    """The inputs of the `rate_factor` correlation. Each is a column, or part of one."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    static_strength: str
    strain_rate: str


class Recipe(BaseModel):
    """How to search and blend. The same recipe, rows and seed always give the same model.

    The settings with no description here are options of a study, which `study/options.py` explains.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    families: list[str] = []
    effort: Effort = "standard"
    sampler: Sampler | None = None
    scaler: ScalerName = "zscore"
    straighten: bool = Field(default=True, description="Take logarithms of long-tailed inputs.")
    inner_folds: int = Field(
        default=5, ge=2, le=20, description="Grouped folds that score each trial."
    )
    trials: dict[str, int] = Field(
        default={}, description="Trials of a family's search, by family."
    )
    settings: dict[str, dict[str, Any]] = Field(
        default={}, description="Settings that are fixed, by family."
    )
    rate_factor: RateFactorInputs | None = Field(
        default=None, description="Add static strength times a rate factor to the blend."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)
    columns: dict[str, str] = Field(
        default={}, description="Derived columns, as arithmetic on others."
    )
    meanings: dict[str, str] = Field(
        default={}, description="What columns are, where their names mislead."
    )
    effects: dict[str, str] = Field(
        default={},
        description='By input, whether it "raises" or "lowers" the target, or "unknown".',
    )

    @field_validator("effects", mode="before")
    @classmethod
    def _known_effects(cls, effects: Any) -> Any:
        if not isinstance(effects, Mapping):
            return effects
        words = {name: str(word).strip().casefold() for name, word in effects.items()}
        for name, word in words.items():
            if word not in EFFECTS:
                raise BadInput(
                    f'The effect of {name!r} is given as {effects[name]!r}. Write "raises", '
                    '"lowers" or "unknown".'
                )
        return words

    @field_validator("families", "trials", "settings")
    @classmethod
    def _known_families(cls, names: Any) -> Any:
        for name in names:
            if name not in FAMILY_NAMES and name != "all":
                raise unknown("family", name, FAMILY_NAMES)
        return names

    def family_names(
        self,
        suited: Collection[str] = FAMILIES,
        defaults: Mapping[Effort, Sequence[str]] = DEFAULT_FAMILIES,
    ) -> list[str]:
        """Return `mean`, which every model is set against, and then the others in a fixed order.

        `suited` is what `all` stands for, and `defaults` are taken where none is named. Both are
        those for numbers, unless they are given.
        """
        wanted = {"mean", *(self.families or defaults[self.effort])}
        wanted.update(suited if "all" in wanted else ())
        return [name for name in FAMILY_NAMES if name in wanted]
