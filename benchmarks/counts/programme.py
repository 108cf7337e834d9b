"""The linear programme behind every fitted constant."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def least_overshoot(columns, base, wanted, least, shortfall, slack=0, whole=0):
    """The values, none below `least`, for which `base + columns @ values` best reaches `wanted`.

    An error counts in proportion to `wanted + slack`, and being low costs `shortfall` times as
    much as being high. `whole` says which values are whole numbers.
    """
    rows, found = len(wanted), np.array(least, float)
    limits = sparse.hstack([-columns, -sparse.eye_array(rows)])
    bounds = [(value, None) for value in least] + [(0, None)] * rows
    integrality = np.concatenate([np.broadcast_to(whole, len(least)), np.zeros(rows)])
    for _ in range(3):
        # What is far too high whatever the values are must not drag them down.
        weights = 1 / (np.maximum(wanted, (base + columns @ found) ** 2 / wanted) + slack)
        costs = np.concatenate([weights @ columns + 1e-6, shortfall / (wanted + slack)])
        found = linprog(costs, limits, base - wanted, bounds=bounds, integrality=integrality).x
        found = found[: len(least)]
    return found
