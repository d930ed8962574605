"""What random forests and extra trees share: trees grown on whole groups, scored out of bag."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from rockcore.common.arrays import Ints
from rockcore.models.family import Family, Fit, Job, Variant
from rockcore.models.predictors.nodes import join_nodes
from rockcore.models.predictors.trees import Trees, as_compared, single_precision
from rockcore.models.solvers.tree_growing import grow_tree

_MOST_ROWS_A_TREE = 4_000


class Forest(Family):
    """A bag of trees. One forest gives both the model and its held-out error."""

    space: ClassVar = {
        "leaf_rows": IntDistribution(1, 10, log=True),
        "input_share": FloatDistribution(0.3, 1.0),
    }
    trials = 2
    # The recipe keeps each trial's forest, so each can be small.
    variants: ClassVar[Sequence[Variant]] = (Variant(settings={"trees": 40}),)
    more_variants = (Variant(1.0, {"trees": 120}),)
    obeys_signs = True
    random_cuts: ClassVar[bool]

    @staticmethod
    def draw_groups(groups: int, trees: int, rng: np.random.Generator) -> Ints:
        """Return how often each group is drawn for each tree, as groups × trees."""
        raise NotImplementedError

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [cls._grow(job) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        return cls.fit_jobs(jobs)

    @classmethod
    def _grow(cls, job: Job) -> Fit:
        rng = np.random.default_rng(job.seed)
        labels, group_of_row = np.unique(job.groups, return_inverse=True)
        draws = cls.draw_groups(len(labels), job.settings["trees"], rng)
        most_rows = job.settings.get("tree_rows", _MOST_ROWS_A_TREE)
        x, y = as_compared(job.x, job.gap_flags).T.copy(), job.y.reshape(len(job.y), -1).T.copy()
        copies = len(x) // job.x.shape[1]
        signs = None if job.directions is None else job.directions.repeat(copies)
        settings = (
            job.settings["leaf_rows"],
            max(1, round(job.settings["input_share"] * job.x.shape[1])),
            copies,
            cls.random_cuts,
        )
        grown = []
        for counts in draws.T:
            rows = np.flatnonzero(counts[group_of_row])
            if len(rows) > most_rows:
                rows = rng.choice(rows, most_rows, replace=False)
            drawn, weights = x.take(rows, axis=1), counts[group_of_row[rows]].astype(np.float64)
            targets = y.take(rows, axis=1)
            grown.append(grow_tree(drawn, targets, weights, *settings, rng, directions=signs))
        nodes = join_nodes(grown)
        values = (nodes.values.reshape(-1, *job.y.shape[1:]) / len(grown)).astype(np.float32)
        thresholds = single_precision(nodes.thresholds)
        trees = Trees(nodes.roots, nodes.children, nodes.columns, thresholds, values, job.gap_flags)

        unseen = (draws == 0)[group_of_row]
        # Each row is predicted by the trees that did not draw its group.
        share = np.maximum(unseen.sum(axis=1), 1) / len(grown)
        details: dict[str, Any] = {}
        if len(job.y) > most_rows:
            details["note"] = f"each tree sees at most {most_rows:,} of the rows"
        return Fit(trees, details, (trees.sum_over(job.x, unseen).T / share).T)
