"""Inputs that nearly determine one another, so that no method can say which of them matters."""

import numpy as np
import pandas as pd

from rockcore.learn.encoder import Encoder
from rockcore.learn.inputs import Inputs

_LEAST_CORRELATION = 0.9
_LEAST_INFLATION = 10.0  # the usual limit for a variance inflation factor
_MOST_ROWS = 5_000


def collinear_sets(frame: pd.DataFrame) -> list[list[str]]:
    """Numbers linked by a strong correlation, or by a near-exact relation among several."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    frame = frame.iloc[:: -(-len(frame) // _MOST_ROWS)]
    inputs = Inputs(Inputs.of(frame).numeric, {})
    values = inputs.read(frame)
    encoder = Encoder.fit(values, [False] * len(inputs.numeric))
    if len(encoder.measured) < 2:
        return []
    covariance = np.cov(encoder.standardise(values), rowvar=False)
    spreads = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spreads, spreads)
    linked = np.abs(correlation) >= _LEAST_CORRELATION
    if len(values) > 3 * len(correlation):
        precision = np.linalg.inv(correlation + 1e-6 * np.eye(len(correlation)))
        inflation = precision.diagonal()
        partial = np.abs(precision) / np.sqrt(np.outer(inflation, inflation))
        inflated = inflation >= _LEAST_INFLATION
        linked |= np.outer(inflated, inflated) & (partial >= 0.5)
    count, component = connected_components(linked)
    names = np.array(inputs.numeric, object)[encoder.measured]
    sets = [names[component == number].tolist() for number in range(count)]
    return [members for members in sets if len(members) > 1]
