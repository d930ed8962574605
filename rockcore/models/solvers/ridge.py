"""Ridge regression, with the held-out predictions of every penalty from one factorisation."""

from typing import NamedTuple

import numpy as np
import scipy  # which loads `optimize` only when it is used
from numpy.typing import ArrayLike

from rockcore.common.arrays import Floats, Ints, Mask, row_blocks

# With this many rows in each fold, their sums of products take less time and memory than the rows.
_TALL_ROWS = 5_000
_TINY = 1e-9


class Ridge(NamedTuple):
    """`out_of_fold` is what refitting at `penalty` without each row's fold would predict."""

    weights: Floats
    intercept: float
    penalty: float
    out_of_fold: Floats


def fit_ridge(
    design: Floats, y: Floats, folds: Ints, penalties: ArrayLike, directions: Ints | None = None
) -> Ridge:
    """Minimise ‖y − design·w − c‖² + penalty·‖w‖², at the penalty of least held-out error.

    Parameters
    ----------
    folds
        Rows with the same number are held out together: inner folds, groups, or a number for
        each row. If all rows share one, they are held out singly.
    penalties
        The positive candidates.
    directions
        1 for a weight that must not be negative, -1 for one that must not be positive, and else 0.
        The penalty is chosen without them.
    """
    if directions is not None:
        penalty = fit_ridge(design, y, folds, penalties).penalty
        return _fit_signed(design, y, folds, penalty, directions)
    grid = np.atleast_1d(np.asarray(penalties, np.float64))
    if len(y) > _TALL_ROWS and 1 < len(np.unique(folds)) <= len(y) / _TALL_ROWS:
        return _fit_tall(design, y, np.unique(folds, return_inverse=True)[1], grid)
    centre, level = design.mean(axis=0), y.mean()
    left, singular, right = np.linalg.svd(design - centre, full_matrices=False)
    projected = (y - level) @ left
    kept = singular**2 / (singular**2 + grid[:, None])
    residuals = y - level - (kept * projected) @ left.T
    held_out = _held_out_residuals(left, kept, residuals, folds) if len(y) > 1 else residuals
    best = int(np.square(held_out).sum(axis=1).argmin())
    weights = (projected * singular / (singular**2 + grid[best])) @ right
    return Ridge(weights, float(level - centre @ weights), float(grid[best]), y - held_out[best])


def _fit_signed(design: Floats, y: Floats, folds: Ints, penalty: float, directions: Ints) -> Ridge:
    held_out, out_of_fold = [folds == fold for fold in np.unique(folds)], np.empty(len(y))
    *by_fold, whole = signed_weights(design, y, held_out, penalty, directions)
    for rows, weights in zip(held_out, by_fold, strict=True):
        out_of_fold[rows] = design[rows] @ weights[:-1] + weights[-1]
    return Ridge(whole[:-1], float(whole[-1]), penalty, out_of_fold)


def signed_weights(
    design: Floats, y: Floats, held_out: list[Mask], penalty: float | Floats, directions: Ints
) -> list[Floats]:
    """Fit as `fit_ridge` does at one penalty: without each set of rows, and last with all rows.

    Each fit is given as its weights, and then its intercept.
    """
    centre = design.mean(axis=0)
    table = np.column_stack([design - centre, np.ones(len(y))])
    grams = [table[rows].T @ table[rows] for rows in held_out]
    moments = [y[rows] @ table[rows] for rows in held_out]
    whole = sum(grams) + np.diag([*np.full(len(centre), penalty), _TINY])
    total, signs = y @ table, np.append(directions, 0)
    folds = zip(grams, moments, strict=True)
    fits = [solve_signed(whole - gram, total - moment, signs) for gram, moment in folds]
    fits.append(solve_signed(whole, total, signs))
    return [np.append(fit[:-1], fit[-1] - centre @ fit[:-1]) for fit in fits]


def solve_signed(gram: Floats, moments: Floats, directions: Ints) -> Floats:
    """Minimise ½·wᵀ·gram·w − moments·w, where no weight has the opposite sign to its direction."""
    if not directions.any():  # SciPy's `nnls` crashes the process on an empty problem
        return np.linalg.solve(gram, moments).astype(np.float64)
    # With the free weights first, the factor's last block is a problem in the signed ones alone.
    order, free = np.argsort(directions != 0, kind="stable"), int((directions == 0).sum())
    upper = scipy.linalg.cholesky(gram[np.ix_(order, order)], check_finite=False)
    target = scipy.linalg.solve_triangular(upper, moments[order], trans="T", check_finite=False)
    signs, weights = directions[order[free:]], np.empty(len(order))
    block, most_steps = upper[free:, free:] * signs, 100 * len(signs)
    held = signs * scipy.optimize.nnls(block, target[free:], maxiter=most_steps)[0]
    left = target[:free] - upper[:free, free:] @ held
    weights[order] = np.append(scipy.linalg.solve_triangular(upper[:free, :free], left), held)
    return weights


def _fit_tall(design: Floats, y: Floats, folds: Ints, grid: Floats) -> Ridge:
    """Return the same fit, from each fold's sums of products of the inputs, 1 and the target."""
    centre, level, width = design.mean(axis=0), y.mean(), design.shape[1]
    products = np.zeros((folds.max() + 1, width + 2, width + 2))
    for rows in row_blocks(len(y)):
        block = np.column_stack([design[rows] - centre, np.ones(len(y[rows])), y[rows] - level])
        for fold in np.unique(folds[rows]):
            of_fold = block[folds[rows] == fold]
            products[fold] += of_fold.T @ of_fold
    shrinking = grid[:, None, None] * np.diag([*np.ones(width), 0.0])

    def solved(sums: Floats) -> Floats:
        return np.linalg.solve(sums[:-1, :-1] + shrinking, sums[:-1, -1:])[..., 0]

    total = products.sum(axis=0)
    # Folds × penalties × weights.
    by_fold = np.array([solved(total - of_fold) for of_fold in products])
    misses = np.concatenate([by_fold, np.full((len(products), len(grid), 1), -1.0)], axis=2)
    best = int(((misses @ products) * misses).sum(axis=(0, 2)).argmin())
    slopes, levels = by_fold[:, best, :-1], level + by_fold[:, best, -1]
    out_of_fold = np.empty(len(y))
    for rows in row_blocks(len(y)):
        of_fold = folds[rows]
        out_of_fold[rows] = (
            np.einsum("ij,ij->i", design[rows] - centre, slopes[of_fold]) + levels[of_fold]
        )
    weights = solved(total)[best, :-1]
    return Ridge(weights, float(level - centre @ weights), float(grid[best]), out_of_fold)


def _held_out_residuals(left: Floats, kept: Floats, residuals: Floats, folds: Ints) -> Floats:
    """Return (I − H)⁻¹e for each penalty and fold, with H the fold's block of the hat matrix."""
    rows = len(left)
    basis = np.column_stack([left, np.full(rows, rows**-0.5)])  # the intercept is not shrunk
    kept = np.column_stack([kept, np.ones(len(kept))])
    _, fold_of_row, sizes = np.unique(folds, return_inverse=True, return_counts=True)
    if len(sizes) in (1, rows):
        return residuals / np.maximum(1.0 - kept @ np.square(basis).T, np.finfo(float).eps)
    held_out = np.empty_like(residuals)
    for fold in np.split(np.argsort(fold_of_row, kind="stable"), sizes.cumsum()[:-1]):
        block, errors = basis[fold], residuals[:, fold, None]
        shrunk = kept[:, :, None]
        if len(fold) <= basis.shape[1]:
            errors = np.linalg.solve(np.eye(len(fold)) - block @ (shrunk * block.T), errors)
        else:  # Woodbury's identity gives the smaller system
            system = np.eye(basis.shape[1]) - shrunk * (block.T @ block)
            errors = errors + block @ np.linalg.solve(system, shrunk * (block.T @ errors))
        held_out[:, fold] = errors[:, :, 0]
    return held_out
