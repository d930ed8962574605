"""What random forests and extra trees share: trees grown on whole groups, scored out of bag."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from rockcore.arrays import Ints
from rockcore.models.family import Family, Fit, Job, Variant
from rockcore.models.predictors.trees import Trees, single_precision, with_gaps

_MOST_ROWS_A_TREE = 4_000


class Forest(Family):
    """A bag of scikit-learn trees. One forest gives both the model and its held-out error."""

    space: ClassVar = {
        "leaf_rows": IntDistribution(1, 10, log=True),
        "input_share": FloatDistribution(0.3, 1.0),
    }
    trials = 2
    # The recipe keeps each trial's forest, so each can be small.
    variants: ClassVar[Sequence[Variant]] = (Variant(settings={"trees": 40}),)
    more_variants = (Variant(1.0, {"trees": 120}),)
    splitter: ClassVar[str]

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
        x = with_gaps(job.x, job.gap_flags)
        tree = DecisionTreeRegressor(
            splitter=cls.splitter,
            min_samples_leaf=job.settings["leaf_rows"],
            max_features=max(1, round(job.settings["input_share"] * x.shape[1])),
            random_state=np.random.RandomState(job.seed),
        )
        grown, has_gaps = [], job.gap_flags is not None  # scikit-learn finds gaps as it checks
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for counts in draws.T:
                rows = np.flatnonzero(counts[group_of_row])
                if len(rows) > most_rows:
                    rows = rng.choice(rows, most_rows, replace=False)
                weights = counts[group_of_row[rows]] if counts.max() > 1 else None
                grown.append(tree.fit(x[rows], job.y[rows], weights, check_input=has_gaps).tree_)
        trees = _as_arrays(grown, job.y.shape[1:], job.gap_flags)

        unseen = (draws == 0)[group_of_row]
        share = np.maximum(unseen.sum(axis=1), 1) / len(grown)
        details: dict[str, Any] = {}
        if len(x) > most_rows:
            details["note"] = f"each tree sees at most {most_rows:,} of the rows"
        return Fit(trees, details, (trees.sum_over(job.x, unseen).T / share).T)


def _as_arrays(
    grown: Sequence[Any], leaf_shape: tuple[int, ...] = (), gap_flags: Ints | None = None
) -> Trees:
    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in grown])

    sizes = [tree.node_count for tree in grown]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([joined("children_left"), joined("children_right")])
    itself = np.arange(len(children))[:, None]
    trees = Trees(
        roots.astype(np.uint32),
        np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None]).astype(
            np.uint32
        ),
        joined("feature").clip(0).astype(np.uint16),
        single_precision(joined("threshold")),
        (joined("value").reshape(-1, *leaf_shape) / len(grown)).astype(np.float32),
    )
    return trees.seeing_gaps(gap_flags, joined("missing_go_to_left") == 0)
