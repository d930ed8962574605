"""A convolutional, recurrent or transformer network. Predicting with one loads torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rockcore.arrays import Floats
from rockcore.packing import stored

_BLOCK_FLOATS = 2**20


@stored
@dataclass(frozen=True)
class Network:
    """`architecture` names a class in `networks.architectures`, and `sizes` are its fields."""

    architecture: str
    sizes: dict[str, int]
    weights: dict[str, NDArray[np.float32]]

    def predict(self, x: Floats) -> Floats:
        import torch

        from rockcore.models.networks.architectures import STORED
        from rockcore.models.networks.layers import no_dropout

        torch.set_num_threads(1)
        architecture = STORED[self.architecture](**self.sizes)
        # In double precision, a row's prediction does not hang on the rows beside it.
        weights = {
            name: torch.tensor(weight[None]).double() for name, weight in self.weights.items()
        }
        predicted = np.empty(len(x))
        step = max(_BLOCK_FLOATS // architecture.floats_per_row(x.shape[1]), 1)
        with torch.inference_mode():
            for start in range(0, len(x), step):
                block = torch.from_numpy(
                    np.array(x[start : start + step].T[None], float, order="C")
                )
                output = architecture.forward(weights, block, no_dropout)
                predicted[start : start + step] = output.numpy().ravel()
        return predicted
