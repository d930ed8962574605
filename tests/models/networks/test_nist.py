"""Levenberg-Marquardt against NIST's certified nonlinear regressions."""

import numpy as np
import pytest
from numpy import arctan, cos, exp, pi, sin
from scipy.optimize import least_squares

from rockcore.models.networks.least_squares import Schedule
from rockcore.models.networks.marquardt import levenberg_marquardt
from tests.models.networks.formulas import Formula, batch


def rise(b, x):
    return b[0] * (1 - exp(-b[1] * x))


def chwirut(b, x):
    return exp(-b[0] * x) / (b[1] + b[2] * x)


def enso(b, x):
    cycles = (12, b[1], b[2]), b[3:6], b[6:9]
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in cycles)


def gauss(b, x):
    return b[0] * exp(-b[1] * x) + sum(
        a * exp(-(((x - m) / s) ** 2)) for a, m, s in (b[2:5], b[5:])
    )


def lanczos(b, x):
    return sum(height * exp(-rate * x) for height, rate in b.reshape(3, 2))


def rational(b, x):
    top, bottom = np.array_split(b, 2)
    return np.polyval(top[::-1], x) / (1 + x * np.polyval(bottom[::-1], x))


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": rise,
    "Chwirut1": chwirut,
    "Chwirut2": chwirut,
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1": gauss,
    "Gauss2": gauss,
    "Gauss3": gauss,
    "Hahn1": rational,
    "Kirby2": rational,
    "Lanczos1": lanczos,
    "Lanczos2": lanczos,
    "Lanczos3": lanczos,
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": rise,
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, time, heat: b[0] - b[1] * time * exp(-b[2] * heat),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": rational,
}


def solve(problem, start):
    """The damping starts light: from 1e-3, MGH10 crawls along its valley for 50,000 epochs."""
    limits = Schedule(epochs=20_000, least_gradient=0.0, most_mu=1e30)
    return levenberg_marquardt(problem, batch(start), batch(1e-6), batch(0), limits)[0]


def test_misra1a():
    x = np.array([77.6, 114.9, 141.1, 190.8, 239.9, 289.0, 332.8])
    x = np.append(x, [378.4, 434.8, 477.3, 536.8, 593.1, 689.1, 760.0])
    y = np.array([10.07, 14.73, 17.94, 23.93, 29.61, 35.18, 40.02])
    y = np.append(y, [44.82, 50.76, 55.05, 61.01, 66.40, 75.47, 81.78])
    trained = solve(Formula(lambda b: rise(b, x), y), [500, 1e-4])
    assert trained.weights == pytest.approx([238.94212918, 5.5015643181e-4], rel=1e-8)
    assert trained.losses[-1] * len(y) == pytest.approx(0.12455138894, rel=1e-9)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", MODELS)
def test_certified_values_are_reached_wherever_scipy_reaches_them(shared_data, name, start):
    lines = (shared_data / "nist" / f"{name}.dat").read_text().splitlines()
    values = np.loadtxt([line.split("=")[1] for line in lines[40:60] if "=" in line]).T
    y, *x = np.loadtxt(lines[60:]).T
    problem = Formula(lambda b: MODELS[name](b, *x), np.log(y) if name == "Nelson" else y)
    certified = pytest.approx(values[2], rel=1e-6, abs=0)
    if solve(problem, values[start]).weights != certified:
        limits = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 20_000}
        peer = least_squares(
            problem.errors, values[start], lambda b: -problem.jacobian(b).T, method="lm", **limits
        )
        assert peer.x != pytest.approx(values[2], rel=1e-4, abs=0)
        pytest.skip("scipy does not reach them from this start either")
