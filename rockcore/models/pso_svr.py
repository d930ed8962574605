"""Support-vector regression searched by a particle swarm."""

from rockcore.models.svr import SVRRegressor


class PSOSVRRegressor(SVRRegressor):
    """SVR whose search is flown by 20 particles. Used alone, it takes its settings as given."""

    sampler = "pso"
    trials = 120
