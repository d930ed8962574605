from itertools import combinations, pairwise, product

import numpy as np
import pytest

from rockcore.drilling.changepoints import LONGEST, partition, state_log_odds


def cost(values, penalty, rough_penalty):
    calm = ((values - values.mean(axis=0)) ** 2).sum()
    sd = np.maximum(values.std(axis=0), 1)
    rough = (((values - values.mean(axis=0)) / sd) ** 2 + 2 * np.log(sd)).sum() + rough_penalty
    return penalty + (min(calm, rough) if len(values) >= 4 else calm)


@pytest.mark.parametrize("rough_penalty", [np.inf, 1.0])
def test_the_partition_is_the_cheapest_of_all(rough_penalty):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 12)
    series = np.arange(12).repeat(lengths)
    values = rng.normal(size=(len(series), 2)) * rng.choice([1, 4], (len(series), 1))
    begins = partition(values, series, 6, rough_penalty)
    for number, length in enumerate(lengths):
        own = values[series == number]

        def total(cuts, own=own):
            ends = pairwise([0, *cuts, len(own)])
            return sum(cost(own[first:end], 6, rough_penalty) for first, end in ends)

        every = [cuts for count in range(length) for cuts in combinations(range(1, length), count)]
        found = np.flatnonzero(begins[series == number])[1:]
        assert total(found) == pytest.approx(min(map(total, every)), abs=1e-4)


def test_a_long_series_is_cut_at_its_step_and_into_bounded_pieces():
    values = np.repeat([0.0, 9.0], [200, 150])[:, None]
    cuts = np.flatnonzero(partition(values, np.zeros(350, int), 12))
    assert 200 in cuts
    assert np.diff(cuts, append=350).max() <= LONGEST


def test_log_odds_agree_with_summing_over_every_path():
    evidence, series = np.random.default_rng(1).normal(0, 2, 9), np.repeat([0, 1], [3, 6])
    found = state_log_odds(evidence, series, 0.1)
    for number in (0, 1):
        own = evidence[series == number]
        paths = np.array(list(product([0, 1], repeat=len(own))))
        switches = np.abs(np.diff(paths, prepend=0, append=0)).sum(axis=1)
        weight = np.exp(paths @ own) * (0.1 / 0.9) ** switches
        assert found[series == number] == pytest.approx(
            np.log(weight @ paths / (weight @ (1 - paths)))
        )
