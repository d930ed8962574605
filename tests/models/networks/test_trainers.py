import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import BayesianRidge

from rockcore.models.family import Job
from rockcore.models.networks.conjugate_gradient import scaled_conjugate_gradient
from rockcore.models.networks.least_squares import Schedule
from rockcore.models.networks.marquardt import levenberg_marquardt
from rockcore.models.networks.tanh_networks import TanhNetworks, nguyen_widrow, to_dense
from tests.models.networks.formulas import Formula, batch, linear


def test_the_jacobian_matches_differences():
    rng = np.random.default_rng(0)
    x, each = rng.normal(size=(11, 3)), np.arange(11)
    networks = TanhNetworks.on([Job(x, x[:, 0], each, each, {}, 0)], 4)
    weights = nguyen_widrow(x, 4, rng)
    residuals, jacobian = networks.linearise(batch(weights))
    assert (
        pytest.approx(approx_fprime(weights, lambda w: to_dense(w, 4).predict(x)), abs=1e-5)
        == jacobian[0, :, :11].T
    )
    assert networks.descent(batch(weights))[1] == pytest.approx(np.matvec(jacobian, residuals))


def test_nguyen_widrow_gives_each_unit_the_same_reach():
    slopes = to_dense(
        nguyen_widrow(np.array([[-1.0, -1], [1, 1]]), 9, np.random.default_rng(0)), 9
    ).weights[0]
    assert np.linalg.norm(slopes, axis=0) == pytest.approx(0.7 * 3)


@pytest.mark.parametrize("rows", [6, 40])  # the dual system and the primal one
def test_with_a_penalty_marquardt_solves_ridge(rows):
    problem, design = linear(rows, 10)
    (trained,) = levenberg_marquardt(
        problem, np.zeros((1, 10)), batch(1e-3), batch(2.0), Schedule()
    )
    assert trained.weights == pytest.approx(
        np.linalg.solve(design.T @ design + 2 * np.eye(10), design.T @ problem.y), abs=1e-6
    )


def test_bayesian_regularisation_of_a_line_is_bayesian_ridge():
    problem, design = linear(40, 5)
    (trained,) = levenberg_marquardt(
        problem, np.ones((1, 5)), batch(0.005), batch(0.01), Schedule(), evidence=True
    )
    oracle = BayesianRidge(
        fit_intercept=False, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, tol=1e-10
    ).fit(design, problem.y)
    assert trained.weights == pytest.approx(oracle.coef_, rel=1e-4)
    assert (2 * trained.tuned["alpha"], 2 * trained.tuned["beta"]) == pytest.approx(
        (oracle.lambda_, oracle.alpha_), rel=1e-3
    )


def conjugate(problem, start, epochs):
    schedule = Schedule(epochs=epochs, least_gradient=1e-10)
    return scaled_conjugate_gradient(
        problem, batch(start), batch(5e-5), batch(5e-7), batch(0), schedule
    )[0].weights


def test_conjugate_gradient_solves_a_quadratic_in_about_as_many_steps_as_weights():
    problem, design = linear(60, 6)
    assert conjugate(problem, np.zeros(6), 8) == pytest.approx(
        np.linalg.lstsq(design, problem.y)[0], abs=1e-5
    )


def test_conjugate_gradient_finds_rosenbrocks_minimum():
    problem = Formula(lambda w: np.array([10 * (w[1] - w[0] ** 2), w[0]]), np.array([0.0, 1.0]))
    assert conjugate(problem, [-1.2, 1.0], 100) == pytest.approx([1, 1], abs=1e-4)
