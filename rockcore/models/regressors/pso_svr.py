"""Support-vector regression searched by a particle swarm."""

from rockcore.models.regressors.svr import SVRRegressor


class PSOSVRRegressor(SVRRegressor):
    """SVR searched by a swarm of 20 particles. Its parameters are those of `SVRRegressor`."""

    sampler = "pso"
    trials = 120
