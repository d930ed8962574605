"""Known signs: which inputs raise or lower the target, and whether the records contradict that."""

from dataclasses import dataclass
from typing import Literal

from rockcore.common.packing import stored


@stored
@dataclass(frozen=True)
class Sign:
    """What is known of one input's effect on the target.

    Attributes
    ----------
    direction
        1 if more of the input raises the target, and -1 if it lowers it.
    source
        Who says so.
    is_contradicted
        Whether the training rows clearly show the opposite. The input then stands in for something
        that was not recorded, and no design can rest on it.
    """

    direction: int
    source: Literal["catalogue", "user"]
    is_contradicted: bool = False

    @property
    def is_obeyed(self) -> bool:
        """Whether predictions keep to it. Only the catalogue's word gives way to the records."""
        return self.source == "user" or not self.is_contradicted
